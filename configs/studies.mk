# Replication studies. An interrupted one resumes, and each takes
#   REPLICATIONS=n   in place of the study's number; fits already saved are kept
#   ENGINE=jags      in place of the native engine, with results in a folder of their own
#   WORKERS=n        fits at once (default: one for each core)
#   RESULTS=dir      in place of results/

RESULTS ?= results
STUDIES := $(basename $(notdir $(wildcard configs/studies/*.yaml)))
EXTENSIONS := guessing-both guess-covariates discrimination time-features latent-regression \
	robust-rg partial-credit skips random-effects

# $(call simulate,STUDY.yaml,NAME). Status 3 says that a fit failed or did not converge: the summary shows
# which, and the next study may start.
simulate = $(BIN)/irt-rg simulate $(1) --out $(RESULTS)/$(2)$(addprefix -,$(filter-out native,$(ENGINE))) \
	$(addprefix --engine ,$(ENGINE)) $(addprefix --replications ,$(REPLICATIONS)) \
	$(addprefix --workers ,$(WORKERS)) || test $$? -eq 3

.PHONY: sim1 sim2 reading papers papers-quick extension-studies $(addprefix study-,$(STUDIES))

sim1 sim2 reading: install
	$(call simulate,configs/$@.yaml,$@)

papers: sim1 sim2 reading terao

papers-quick:
	$(MAKE) papers REPLICATIONS=2 RESULTS=$(RESULTS)/quick

$(addprefix study-,$(STUDIES)): study-%: install
	$(call simulate,configs/studies/$*.yaml,$*)

extension-studies: $(addprefix study-,$(EXTENSIONS))
