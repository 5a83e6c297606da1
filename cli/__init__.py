"""The harnessgen command."""
