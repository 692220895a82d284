"""The commands. Each reads its flags, calls the layers below, and shows the result."""
