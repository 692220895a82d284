"""Which directories of a repository are roots."""
