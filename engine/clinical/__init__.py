"""What a clinician asks of a mask: sizes, side, and change over time."""
