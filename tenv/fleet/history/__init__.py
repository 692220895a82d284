"""A project beside what it was at a commit."""
