"""The JAGS engine: a model rendered from templates, its data and starting values, and its chains."""
