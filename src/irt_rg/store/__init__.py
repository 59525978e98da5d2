"""Folders on disk: their formats, and the migrations between them."""
