"""Compiled arithmetic and the families' kernels, which the sampler and the integrator share."""
