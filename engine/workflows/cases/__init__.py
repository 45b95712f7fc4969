"""Finding, listing and deleting cases."""
