"""From a Decision to a running tool, and the launchers that get there."""
