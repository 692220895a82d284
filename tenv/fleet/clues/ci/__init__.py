"""CI systems, and the files from which their jobs install the tools."""
