"""Checks of results against independent answers."""
