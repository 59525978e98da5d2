"""The model, apart from any engine: its structure, parameters, likelihood and generator."""
