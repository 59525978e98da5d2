.PHONY: terao

terao: install  ## Terao's design, simulated: degrees of freedom, recovery and power
	$(call simulate,configs/terao.yaml,terao)
