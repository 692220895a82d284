"""Looking after this machine's store and shims: `doctor`, `verify` and `prune`."""
