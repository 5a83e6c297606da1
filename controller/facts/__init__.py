"""The one place where files, systemd and agents are read into facts."""
