"""Parts that several agents' folders use."""
