"""The parts of the Supervoxels page."""
