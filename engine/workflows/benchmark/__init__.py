"""Scoring masks, and ranking models on a cohort."""
