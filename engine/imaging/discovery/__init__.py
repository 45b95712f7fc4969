"""Finding cases among a user's files."""
