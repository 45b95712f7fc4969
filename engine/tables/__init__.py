"""Reading spreadsheets, and screening their columns."""
