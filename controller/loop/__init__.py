"""The controller's tick, and the process that repeats it."""
