"""Scores of a mask against a reference, and patient splits."""
