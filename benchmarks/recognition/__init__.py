"""Trains the sequence network, and measures the checks of scans and masks."""
