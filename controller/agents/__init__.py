"""What each coding agent is started with, and what it records."""
