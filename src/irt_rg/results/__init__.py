"""What is computed from draws, whichever engine made them."""
