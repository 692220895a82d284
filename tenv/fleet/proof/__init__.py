"""`--plan`: trying a change in a copy of the repository, so that only harmless moves are made."""
