"""Users' masks in every format, and the evidence for what their labels mean."""
