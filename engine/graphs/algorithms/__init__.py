"""Supervoxel algorithms, one a file, and the steps that they share."""
