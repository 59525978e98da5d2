.PHONY: bench-jags

bench-jags: install
	$(BIN)/python benchmarks/jags_speed.py
