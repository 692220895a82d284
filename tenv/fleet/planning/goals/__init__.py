"""What each command wants of the planner."""
