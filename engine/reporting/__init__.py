"""Results in the form that people read: tables, sentences and pictures."""
