"""A mask in the formats that a hospital's systems read."""
