"""Changing a repository's files: gathering the edits, and then writing all or none."""
