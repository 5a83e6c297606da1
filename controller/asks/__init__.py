"""Questions from agents, and their rulings."""
