"""Saves a study's pipeline as a classifier."""

from engine.workflows.diagnosis.saved_classifiers import save_classifier

__all__ = ["save_classifier"]
