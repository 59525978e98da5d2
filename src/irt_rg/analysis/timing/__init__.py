"""The fitted distributions of times, and the time that a test needs."""
