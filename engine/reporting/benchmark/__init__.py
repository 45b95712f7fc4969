"""A benchmark's tables, charts and sentences."""
