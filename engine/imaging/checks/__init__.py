"""Checks of what scans and masks show, whatever their files are called."""
