"""The workspaces for which a root's move is another step than the one that it shows."""

from __future__ import annotations

from collections import defaultdict

from tenv.errors import TenvError
from tenv.fleet.notes import Notes
from tenv.fleet.planning.step import Step
from tenv.fleet.states import KnownStates, warn_of_unlisted
from tenv.fleet.workspaces import name_of
from tenv.messages import listed


def warn(known: KnownStates, notes: Notes, steps: list[Step]) -> None:
    moving = {step.start.directory: step for step in steps if step.tool.is_engine}
    states = known.of({directory: step.start.running for directory, step in moving.items()})
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    unread: dict[str, TenvError] = {}
    for directory, step in moving.items():
        start, found = step.start, states[directory]
        unread |= {
            name_of(start.root, r): r.error for r in found.in_use if known.remote and r.error
        }
        apart = found.others_than(start.tool, start.running) if start.running else found.in_use
        for each in found.others_than(step.tool, step.version):
            if each in apart and each.writer:
                is_down = each.writer.may_be(step.tool) and step.version < each.writer.version
                way = f"{'down ' if is_down else ''}to {step.tool} {step.version}"
                alike[str(each.writer), way].append(name_of(start.root, each))
    for (writer, way), names in alike.items():
        notes.warn(
            f"{writer} wrote the state of {listed(names)}, and the next apply takes it {way}"
        )
    if unread:
        notes.warn(f"the state of {listed(unread)} is not read: {unread[min(unread)]}")
    warn_of_unlisted(notes, {step.start.root: states[each] for each, step in moving.items()})
