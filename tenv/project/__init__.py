"""What a directory says: pins, constraints, `tenv.toml` and `tenv.lock`."""
