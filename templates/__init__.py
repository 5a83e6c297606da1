"""Jinja templates of the generated units."""
