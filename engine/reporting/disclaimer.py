"""What every report and PDF says of itself."""

DISCLAIMER = "For research use; not a medical device."
