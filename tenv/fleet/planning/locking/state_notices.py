"""What `lock` has to say of the states that it read. Roots that are alike share a line."""

from __future__ import annotations

from collections import defaultdict

from tenv.fleet.clues.evidence import Evidence
from tenv.fleet.planning.locking import advice
from tenv.fleet.planning.step import Step
from tenv.fleet.states import warn_of_unlisted
from tenv.fleet.survey import Use
from tenv.fleet.workspaces import name_of
from tenv.messages import listed
from tenv.project.state import backend, writers
from tenv.project.state.writers import Reading
from tenv.resolve.reasons import Locked


def give(evidence: Evidence, uses: list[Use], steps: list[Step], *, remote: bool) -> None:
    differing: dict[object, list[tuple[Step, Reading]]] = defaultdict(list)
    unread: dict[object, dict[str, Reading]] = defaultdict(dict)
    by_root = {}
    for step in steps:
        states = evidence.workspaces_of(step.start.directory) if step.tool.is_engine else None
        if states is None:
            continue
        by_root[step.start.root] = states
        for each in states.others_than(step.tool, step.version):
            key = (str(each.writer), step.tool, step.version, bool(step.guessed))
            differing[key].append((step, each))
        for each in states.in_use or [states.leading()]:
            if _is_missed(step, each) and (remote or each.backend == backend.LOCAL):
                unread[each.backend, each.condition][name_of(step.start.root, each)] = each
    warn_of_unlisted(evidence.notes, by_root)
    for alike in differing.values():
        evidence.notes.warn(_difference(alike) + _way_to_keep(evidence, uses, alike))
    for readings in unread.values():
        first = readings[min(readings)]
        is_shared = len(set(map(_why, readings.values()))) == 1
        why = f": {_why(first)}" if is_shared else f". For {min(readings)}: {_why(first)}"
        kind = f"{first.backend} state" if first.backend else "state"
        evidence.notes.warn(f"the {kind} of {listed(readings)} gives no version{why}")


def _is_missed(step: Step, reading: Reading) -> bool:
    if reading.condition == writers.ENCRYPTED or reading.doubt:
        return bool(step.guessed)  # for any other entry there is nothing to put right
    return reading.condition not in (writers.FOUND, writers.NONE, writers.NOT_READ)


def _why(reading: Reading) -> str:
    return str(reading.error or reading.problem)


def _difference(alike: list[tuple[Step, Reading]]) -> str:
    step, reading = min(alike, key=lambda pair: pair[0].start.root)
    reason = step.demand.reason if step.demand.is_fixed else step.reason
    source = "" if isinstance(reason, Locked) else f" ({reason.brief})"
    consequence = "that stays unconfirmed" if step.guessed else "the next apply changes the state"
    names = [name_of(each.start.root, its) for each, its in alike]
    return (
        f"{reading.writer} wrote the state of {listed(names)}, "
        f"but the lock has {step.tool} {step.version}{source}, so {consequence}"
    )


def _way_to_keep(evidence: Evidence, uses: list[Use], alike: list[tuple[Step, Reading]]) -> str:
    """Empty unless one `lock` can give these confirmed entries their states' version."""
    first, writer = alike[0][0], alike[0][1].writer
    assert writer
    tool, version = first.tool, writer.version
    for step, _ in alike:
        states = evidence.workspaces_of(step.start.directory)
        is_one = states and not states.others_than(tool, version)
        if step.guessed or not (is_one and step.demand.admits(version)):
            return ""
    named = {step.start.directory for step, _ in alike}
    places = advice.places_of(evidence.project, uses, named, tool)
    if not places:
        return ""
    command = advice.command(evidence.project, places, "--to", f"{tool.name}@{version}")
    return f"; unless you mean that, run `{command}`"
