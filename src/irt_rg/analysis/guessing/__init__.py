"""How much rapid guessing there is, where, and whether the fitted class deserves that name."""
