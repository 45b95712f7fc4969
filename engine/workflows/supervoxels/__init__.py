"""Cutting cases into supervoxels, and measuring them."""
