"""Below 0.14, Terraform can take a state only from the minor before its own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from tenv.fleet.notes import Notes
from tenv.fleet.planning.inventory import RootVersion
from tenv.fleet.planning.step import Step
from tenv.messages import listed
from tenv.tools import TERRAFORM

_FIRST_FREE = (0, 14)
_WHY = "below 0.14 no minor of Terraform can be skipped"


def after(each: RootVersion) -> tuple[int, int] | None:
    """The minor that the root must apply with before it goes further."""
    oldest = min(filter(None, (each.running, *each.writers)), default=None)
    if each.tool is TERRAFORM and oldest and oldest.minor < _FIRST_FREE:
        return 0, oldest.minor[1] + 1
    return None


def explain(notes: Notes, steps: list[Step], staying: Iterable[RootVersion] = ()) -> None:
    """Of the roots that stop at such a minor, and of those that are beyond it."""
    ends = [(each, each.tool, each.running) for each in staying]
    stopping, skipping = defaultdict(list), defaultdict(list)
    for each, tool, version in [*ends, *((s.start, s.tool, s.version) for s in steps)]:
        if version and (required := after(each)):
            if version.minor == required:
                stopping[version].append(each.root)
            elif version.minor > required:
                skipping[required[1], f"{tool} {version}"].append(each.root)
    for version, roots in stopping.items():
        notes.info(f"{listed(roots)} must be applied with {version} before any later one: {_WHY}")
    for (minor, goal), roots in skipping.items():
        notes.warn(
            f"{goal} may not read the state of {listed(roots)}, since {_WHY}; "
            f"apply with 0.{minor} first"
        )
