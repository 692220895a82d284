"""What shell commands and other text say of the tools, in whatever file."""
