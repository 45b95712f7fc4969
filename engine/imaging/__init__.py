"""Scans and masks: their types, and reading, writing and preparing them."""
