"""From steps to edits, with a module for each kind of file."""
