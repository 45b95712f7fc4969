"""Features as tables, charts and words."""
