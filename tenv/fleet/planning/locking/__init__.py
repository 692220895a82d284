"""The parts of the goal of `lock`."""
