.PHONY: terao

terao: install
	$(call simulate,configs/terao.yaml,terao)
