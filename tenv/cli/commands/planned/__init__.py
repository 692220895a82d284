"""The commands that give the planner a goal, and their reports."""
