"""Figures from plain arrays. Call these inside `figure_style()`."""
