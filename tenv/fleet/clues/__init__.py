"""Clues to what a repository runs today: state, Atlantis, CI and neighbouring roots.

They feed `lock`, and never a shim's choice. The readers run nothing. `evidence` lists them, and
`engines` and `versions` weigh what they find for the rows of the two tables.
"""
