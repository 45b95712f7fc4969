"""Supervoxels' measures as tables and charts."""
