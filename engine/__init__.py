"""Tumorboard's engine: everything but the dashboard and the database."""
