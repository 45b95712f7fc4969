"""A case's report for clinicians."""
