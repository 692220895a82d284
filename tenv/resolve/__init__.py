"""From a Question to an Answer: what runs here, and why. No network, no writes."""
