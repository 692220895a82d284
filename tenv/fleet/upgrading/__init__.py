"""`outdated`, `upgrade` and `migrate`.

An `Inventory` says what each root runs. `Upgrade` or `Migration` chooses `Step`s from it, and a
`Change` turns those into edits. `proof` tries a change in a copy of the repository.
"""
