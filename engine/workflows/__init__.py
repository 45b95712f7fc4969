"""What a user does. Pages and commands are thin faces of these."""
