"""Bringing cases into the store. An import adds and updates, and never takes away."""
