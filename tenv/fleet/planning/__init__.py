"""Where roots may move, and the edits that move them. Nothing here prints or writes.

`planner` serves the four `goals/`, which choose `Step`s. `rewriting/` turns those into edits.
`locking/` has what only the goal of `lock` needs, such as merges and renames.
"""
