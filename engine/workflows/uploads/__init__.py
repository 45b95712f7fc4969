"""Files on their way from the Cases page into the library."""
