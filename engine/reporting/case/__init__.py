"""One case: its report, and its models side by side."""
