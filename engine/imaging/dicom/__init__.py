"""DICOM series, and whose they are."""
