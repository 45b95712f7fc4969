"""From a found case's files to a checked `Case`."""
