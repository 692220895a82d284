"""What a decision reads: the command line, and the files of a directory as its tool finds them."""
