"""Classifiers of tumours, and the cross-validation that compares them."""
