"""Applying saved classifiers."""
