"""Supervoxels and the graphs over them."""
