"""The guards. Each is a function that allows a call, returns warnings, or raises to refuse it."""
