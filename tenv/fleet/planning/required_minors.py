"""Below 0.14, Terraform can take a state only from the minor before its own."""

from __future__ import annotations

from collections import defaultdict

from tenv.fleet.notes import Notes
from tenv.fleet.planning.inventory import RootVersion
from tenv.fleet.planning.step import Step
from tenv.messages import listed
from tenv.tools import TERRAFORM

_FIRST_FREE = (0, 14)
_WHY = "below 0.14 no minor of Terraform can be skipped"


def after(each: RootVersion) -> tuple[int, int] | None:
    """The minor that the root must apply with before it goes further."""
    if each.tool is TERRAFORM and each.running and each.running.minor < _FIRST_FREE:
        return 0, each.running.minor[1] + 1
    return None


def explain(notes: Notes, steps: list[Step]) -> None:
    """Of the steps that stop at such a minor, and of those that go beyond it."""
    stopping, skipping = defaultdict(list), defaultdict(list)
    for step in steps:
        if required := after(step.start):
            if step.version.minor == required:
                stopping[step.version].append(step.start.root)
            elif step.version.minor > required:
                skipping[required[1], f"{step.tool} {step.version}"].append(step.start.root)
    for version, roots in stopping.items():
        notes.info(f"{listed(roots)} must be applied with {version} before any later one: {_WHY}")
    for (minor, goal), roots in skipping.items():
        notes.warn(
            f"{goal} may not read the state of {listed(roots)}, since {_WHY}; "
            f"upgrade to 0.{minor} and apply with that first"
        )
