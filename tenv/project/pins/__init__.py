"""The files that name a version. `pin_files` gathers those of one directory."""
