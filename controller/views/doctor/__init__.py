"""Everything that may keep a harness from doing what its user expects, each with its fix."""
