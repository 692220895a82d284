"""Editing pins so that the roots that move get their new versions, and no other root changes."""

from __future__ import annotations

import os
from collections import Counter

from tenv.errors import TenvError
from tenv.fleet.edits.pending import Edits
from tenv.fleet.planning.inventory import Inventory, RootVersion, pins_of
from tenv.fleet.planning.step import Step
from tenv.project import editing
from tenv.project.pins import pin_files
from tenv.project.pins.pin import Pin
from tenv.request import Request
from tenv.resolve.root import Root
from tenv.tools import Tool


def stage_shared(
    inventory: Inventory, edits: Edits, steps: list[Step], chosen: set[RootVersion]
) -> None:
    """A pin whose roots were all chosen gets what most of them need. Any other stays."""
    by_start = {step.start: step for step in steps}
    changing = {
        (step.tool, inventory.place_of(pin)): pin
        for step in steps
        for pin in step.start.pins
        if not step.changes_engine and step.text_for(pin)
    }
    for (tool, _), pin in changing.items():
        sharing = inventory.pinned_by(tool, pin)
        if chosen.issuperset(sharing) and inventory.is_editable(pin):
            texts = [by_start[each].text_for(pin) if each in by_start else None for each in sharing]
            if text := Counter(texts).most_common(1)[0][0]:
                path = pin.origin.name
                edits.write(path, editing.with_version(tool, pin, text, edits.read(path)))


def is_as_wanted(after: Root, each: RootVersion, step: Step | None, has_lock: bool) -> bool:
    """Whether the root's pin, in the edited project, leaves it at the version that it should be."""
    found = pins_of(after, step.tool if step else each.tool)
    wanted = _wanted(each, step)
    if step and step.changes_engine and not has_lock:
        wanted = str(step.version)
    return (str(found[0].request()) if found else None) == (wanted and str(Request(wanted)))


def stage_own(edits: Edits, after: Root, each: RootVersion, step: Step | None) -> None:
    """Give the root a pin of its own."""
    tool = step.tool if step else each.tool
    version = step.version if step else each.current
    text = _wanted(each, step) or (version and str(version))
    if not text:
        problem = f"nothing was changed, since {each.root} would take another root's new pin"
        raise TenvError(problem, "run `tenv lock` first")
    own = [pin for pin in pins_of(after, tool) if _is_in(each.directory, pin)]
    for pin in own:
        path = pin.origin.name
        if not (pin.is_range and version and pin.request().filter([version]) and own[1:]):
            edits.replace(path, editing.with_version(tool, pin, text, edits.read(path)))
    if not own:
        edits.write(plain_file(tool, each.directory), f"{text}\n".encode())


def plain_file(tool: Tool, directory: str) -> str:
    return os.path.join(directory, tool.pin_files[0])


def _wanted(each: RootVersion, step: Step | None) -> str | None:
    if not each.pins:
        return None
    return (step and step.text_for(each.pins[0])) or each.pins[0].text


def _is_in(directory: str, pin: Pin) -> bool:
    return pin_files.directory_of(pin.origin.name) == directory
