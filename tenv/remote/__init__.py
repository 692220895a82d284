"""Where releases are, and how to fetch and list them."""
