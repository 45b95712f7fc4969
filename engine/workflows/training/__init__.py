"""Training segmenters, and searching for their settings."""
