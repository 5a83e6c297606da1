"""Putting a config in force."""
