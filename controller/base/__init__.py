"""Errors, files, text and paths: what knows nothing of harnesses' rules."""
