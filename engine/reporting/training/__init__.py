"""Model cards and learning curves."""
