"""Where a CI job would apply a root with another engine or version than the lock's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from tenv.fleet.clues.clue import Clue, Role, RootsByPlace
from tenv.fleet.clues.evidence import Evidence
from tenv.formats.text import Origin
from tenv.messages import listed
from tenv.project.lockfile import Lock
from tenv.tools import ENGINES, TOOLS, Tool
from tenv.version import Version

_Entry = dict[Tool, Version]


def disagreements(evidence: Evidence, lock: Lock) -> Iterator[tuple[Origin, str]]:
    """A job whose directories are not known fails only if it suits none of the roots."""
    project = evidence.project
    entries = {
        directory: {t: v for t in TOOLS if (v := lock.version_of(project.name_of(directory), t))}
        for directory in project.roots
    }
    roots = RootsByPlace(entries)
    jobs: dict[tuple[object, Role], list[Clue]] = defaultdict(list)
    for clue in (*evidence.of_ci, *(each for each in evidence.of_projects if not each.request)):
        if clue.role is Role.APPLIES or (clue.role is Role.MAY_APPLY and clue.is_sure):
            jobs[clue.job, clue.role].append(clue)
    applied = roots.at({p for c in evidence.of_ci if c.role is Role.APPLIES for p in c.places})
    found: dict[tuple[Origin, str, str, bool], set[str]] = defaultdict(set)
    for (_, role), clues in jobs.items():
        served = {directory: entries[directory] for directory in roots.at(clues[0].places)}
        for clue in clues:
            suits_some = any(_suits(clue, entry) for entry in served.values())
            is_sure = role is Role.APPLIES or not suits_some
            for directory, entry in served.items():
                if directory in clue.superseded or (directory in applied and not is_sure):
                    continue
                if wanted := _objection(clue, entry, clues):
                    names = found[clue.origin, _doing(clue), wanted, is_sure]
                    names.add(project.name_of(directory))
    of_projects = {clue.origin for clue in evidence.of_projects}
    for (origin, doing, wanted, is_sure), names in found.items():
        locked = f"{listed(names)} {'is' if len(names) == 1 else 'are'} locked to {wanted}"
        if is_sure:
            next_step = "change that step, or replace it with `tenv sync --locked`"
            next_step = "change one of them" if origin in of_projects else next_step
            yield origin, f"this {doing} for an apply, but {locked}; {next_step}"
        else:
            evidence.notes.warn(
                f"{evidence.place(origin)} {doing} for an apply in an unknown root, and {locked}"
            )


def _suits(clue: Clue, entry: _Entry) -> bool:
    """A range will do while it stays within the locked minor."""
    version = entry.get(clue.tool)
    if version is None or clue.request is None:
        return version is not None
    next_minor = Version(version.minor[0], version.minor[1] + 1, 0)
    return clue.request.filter([version, next_minor]) == [version]


def _objection(clue: Clue, entry: _Entry, of_job: list[Clue]) -> str:
    """What the root is locked to instead, if that is a problem."""
    if _suits(clue, entry):
        return ""
    if clue.tool in entry:
        return f"{clue.tool} {entry[clue.tool]}"
    engine = next(filter(entry.__contains__, ENGINES), None)
    if not (engine and clue.tool.is_engine and clue.shows_engine):
        return ""
    others = [each for each in of_job if each is not clue]
    has_own = any(each.tool is engine for each in others)
    is_said_better = not clue.request and any(e.tool is clue.tool and e.request for e in others)
    return "" if has_own or is_said_better else f"{engine} {entry[engine]}"


def _doing(clue: Clue) -> str:
    if clue.request is None:
        return f"runs {clue.tool}"
    return f"installs {f'the newest {clue.tool}' if clue.floats else f'{clue.tool} {clue.request}'}"
