"""Rapid-guessing, testlet and item difficulty models for computer-based tests."""
