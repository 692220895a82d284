"""Work on many directories or versions at once."""
