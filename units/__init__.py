"""Units that are the same for every user."""
