"""Programs of the user's own that have a shim's name, such as a team's `tf` wrapper."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress

from tenv.install.other_managers import other_manager
from tenv.resolve.inputs import system
from tenv.shim import setup
from tenv.store.layout import SHIM_NAMES, Shims
from tenv.world import World


def is_users_own(world: World, name: str, path: str) -> bool:
    """Not the tool itself or another manager's shim, which tenv is there to replace."""
    if name not in SHIM_NAMES or system.is_shim(world, path) or other_manager(path):
        return False
    with suppress(OSError), open(path, "rb") as stream:
        return name == "tf" or stream.read(2) == b"#!"  # no vendor ships a `tf`, or a script
    return False


def hidden(world: World, shims: Shims, names: Collection[str]) -> dict[str, str]:
    """By name, those that would run but for its shim, now or once the shims are on PATH."""
    found = {}
    for name in names:
        path = system.find_on_path(world, name)
        if path and is_users_own(world, name, path):
            comes_first = path == system.all_on_path(world, name)[0]
            if not (comes_first and setup.is_on_path(world, shims)):
                found[name] = path
    return found


def problem(programs: dict[str, str]) -> str:
    subject = "tenv's shims hide" if len(programs) > 1 else "tenv's shim hides"
    return f"{subject} {', '.join(programs.values())}"


def advice(world: World, shims: Shims, names: Collection[str]) -> str:
    rest = ",".join(name for name in shims.chosen(world) if name not in names)
    step = f"run `tenv setup --only {rest}`" if rest else f"take {shims.directory} off PATH"
    return f"to keep using {'those' if len(names) > 1 else 'that'}, {step}"
