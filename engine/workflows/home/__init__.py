"""The home as a whole: access, backups, its key, and the files that commands write."""
