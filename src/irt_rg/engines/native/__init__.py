"""Hamiltonian Monte Carlo in Numba, with the guess indicators summed out."""
