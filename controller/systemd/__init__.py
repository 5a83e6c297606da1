"""The edge towards systemd: the bus, the journal and unit files."""
