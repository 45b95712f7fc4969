"""The scan viewer, and its JavaScript."""
