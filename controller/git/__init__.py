"""Git: the program, and what we read and change with it."""
