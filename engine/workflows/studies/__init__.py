"""Comparing classifiers on a table or a cohort."""
