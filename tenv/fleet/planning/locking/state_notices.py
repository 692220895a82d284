"""What `lock` has to say of the states that it read. Roots that are alike share a line."""

from __future__ import annotations

from collections import defaultdict

from tenv.fleet.clues.evidence import Evidence
from tenv.fleet.planning.step import Step
from tenv.messages import listed
from tenv.project.state import backend, writers
from tenv.project.state.writers import Reading
from tenv.resolve.reasons import Locked


def give(evidence: Evidence, steps: list[Step], *, remote: bool) -> None:
    differing: dict[object, list[tuple[Step, Reading]]] = defaultdict(list)
    unread: dict[object, dict[str, Reading]] = defaultdict(dict)
    for step in steps:
        reading = evidence.state_of(step.start.directory) if step.tool.is_engine else None
        if reading is None:
            continue
        if writer := reading.writer:
            if not writer.may_be(step.tool) or writer.version.minor != step.version.minor:
                key = (str(writer), step.tool, step.version, bool(step.guessed))
                differing[key].append((step, reading))
        elif _is_missed(step, reading) and (remote or reading.backend == backend.LOCAL):
            unread[reading.backend, reading.condition][step.start.root] = reading
    for alike in differing.values():
        evidence.notes.warn(_difference(evidence, alike))
    for readings in unread.values():
        first = readings[min(readings)]
        is_shared = len(set(map(_why, readings.values()))) == 1
        why = f": {_why(first)}" if is_shared else f". For {min(readings)}: {_why(first)}"
        kind = f"{first.backend} state" if first.backend else "state"
        evidence.notes.warn(f"the {kind} of {listed(readings)} gives no version{why}")


def _is_missed(step: Step, reading: Reading) -> bool:
    if reading.condition == writers.ENCRYPTED or reading.doubt:
        return bool(step.guessed)  # for any other entry there is nothing to put right
    return reading.condition not in (writers.NONE, writers.NOT_READ)


def _why(reading: Reading) -> str:
    return str(reading.error or reading.problem)


def _difference(evidence: Evidence, alike: list[tuple[Step, Reading]]) -> str:
    step, reading = min(alike, key=lambda pair: pair[0].start.root)
    reason = step.demand.reason if step.demand.is_fixed else step.reason
    source = "" if isinstance(reason, Locked) else f" ({reason.brief})"
    source = source.replace(f"{evidence.project.top}/", "")
    consequence = "that stays unconfirmed" if step.guessed else "the next apply changes the state"
    return (
        f"{reading.writer} wrote the state of {listed([each.start.root for each, _ in alike])}, "
        f"but the lock has {step.tool} {step.version}{source}, so {consequence}"
    )
