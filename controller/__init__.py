"""Everything that decides and acts; the command line is a client of it."""
