"""Files of scans, masks and archives."""
