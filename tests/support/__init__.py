"""A sandbox, a release site and stand-in binaries, shared by the tests, the demo and bench/."""
