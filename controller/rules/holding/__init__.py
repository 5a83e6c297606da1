"""What keeps a harness down, and how a running one is closed."""
