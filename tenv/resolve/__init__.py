"""From a tool, a directory and an environment to a Decision. No network, no writes."""
