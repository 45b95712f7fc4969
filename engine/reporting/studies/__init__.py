"""A study's tables, charts and sentences, and classifiers' estimates."""
