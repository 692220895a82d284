"""From an Answer to a running tool, and the launchers that get there."""
