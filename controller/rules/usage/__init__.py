"""Usage limits: readings, pauses and resumes."""
