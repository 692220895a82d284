"""Where a root keeps its state, and which binary wrote a state or made a plan."""
