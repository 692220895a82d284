"""Which files in `bin` and `libexec` are ours. A root such as /usr/local has others' too."""

from __future__ import annotations

import os
from pathlib import Path

from tenv.resolve.inputs import system
from tenv.shim import scripts
from tenv.store import environments, foreign
from tenv.store.layout import Shims
from tenv.world import World


def is_ours(shims: Shims, path: str) -> bool:
    """By what any release wrote into it."""
    if path == shims.manifest:
        return foreign.starts_like(path, rb"format=\d+\n")
    if path == str(environments.record_path(Path(shims.root))):
        return foreign.starts_like(path, rb"source=")
    if os.path.dirname(path) == scripts.helper_directory(shims):
        return foreign.starts_like(path, scripts.START_OF_A_HELPER)
    if path == shims.path("tenv") and environments.is_link_to_command(path):
        return True
    return system.is_shim(World(), path)


def make_room(shims: Shims, path: str) -> None:
    if os.path.lexists(path) and not is_ours(shims, path):
        foreign.keep(path)
