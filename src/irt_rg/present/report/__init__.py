"""The HTML report of a fit: its evidence, words and figures."""
