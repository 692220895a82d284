"""Reading the writer of a state that a backend keeps. Nothing is written, locked or saved."""
