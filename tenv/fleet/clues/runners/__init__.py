"""The runners that keep a list of their projects."""
