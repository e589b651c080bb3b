"""Training on exact or measured node sums."""
