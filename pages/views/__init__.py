"""The parts of one screen, in a folder named after it."""
