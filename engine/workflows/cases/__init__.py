"""Finding, importing, listing and deleting cases."""
