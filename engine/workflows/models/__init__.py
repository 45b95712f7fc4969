"""The segmenters that a user can choose from."""
