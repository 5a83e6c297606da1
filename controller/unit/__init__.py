"""The short programs that systemd runs inside a harness unit."""
