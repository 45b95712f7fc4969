"""The dashboard: one screen a file."""
