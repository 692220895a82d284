"""The two orders of sources: `engines` for the engine, and `versions` for the version."""
