"""The life of a run: what each event does to a harness."""
