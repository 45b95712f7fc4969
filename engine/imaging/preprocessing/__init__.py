"""From raw scans to what the models take."""
