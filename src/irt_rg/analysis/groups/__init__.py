"""Groups of persons: how much each disengages, its mean ability, and the gaps between them."""
