"""The integral over a person's latent variables, given the item and population parameters.

The traits are integrated by importance sampling from a mixture fitted to each person. Given the traits the
testlets are independent, so each has a small importance sampler of its own. See docs/integration.md.
"""
