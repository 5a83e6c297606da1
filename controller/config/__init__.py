"""TOML in, frozen and validated values out."""
