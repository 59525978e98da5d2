"""What is computed from data or from a finished fit, with no refit."""
