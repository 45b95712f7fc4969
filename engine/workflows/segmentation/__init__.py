"""A case's masks: drawn by a model, imported, or corrected."""
