"""Settings that validate themselves. Imports stay light, so that a config error answers at once."""
