# Each prints a table of its results beside their targets. Run them on an idle machine; see docs/benchmarks.md.

.PHONY: bench bench-native bench-commands bench-scale bench-lltm bench-jags bench-planted bench-robust bench-groups calibration

bench: bench-native bench-commands bench-scale bench-lltm bench-jags

bench-native: install
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[bench]"
	$(BIN)/python benchmarks/native_speed.py

bench-commands: install
	$(BIN)/python benchmarks/command_speed.py

bench-scale: install
	$(BIN)/python benchmarks/scale.py

bench-lltm: install
	$(BIN)/python benchmarks/lltm_speed.py

bench-jags: install
	$(BIN)/python benchmarks/jags_speed.py

# PLANTED="--help" lists its settings.
bench-planted: install
	$(BIN)/python benchmarks/planted.py $(PLANTED)

bench-robust: install
	$(BIN)/python benchmarks/robust.py

bench-groups: install
	$(BIN)/python benchmarks/groups.py

calibration: install
	$(BIN)/pytest -n 2 -m slow tests/engines/native/test_calibration.py
