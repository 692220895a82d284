"""What the runners that keep a list of projects have in common: Atmos, Digger and Terrateam."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from tenv.fleet.clues.clue import Clue, Role
from tenv.fleet.clues.files import Value
from tenv.fleet.clues.text import spellings
from tenv.formats.text import Origin
from tenv.tools import Tool


class Run(NamedTuple):
    """One way in which a root is applied. It may have several, as in several stacks."""

    root: str
    tool: Tool | None  # None where the files leave the engine open
    origin: Origin
    version: Value | None = None  # where the runner installs the tool itself


def clues_of(runs: Iterable[Run]) -> Iterator[Clue]:
    """A root shows only what all of its runs show."""
    by_root: dict[str, dict[Run, None]] = defaultdict(dict)
    for run in runs:
        by_root[run.root][run] = None
    for root, its in by_root.items():
        if any(run.tool is None for run in its):
            continue
        requests = {run: run.version and spellings.request_of(run.version.text) for run in its}
        unshown = {run.tool for run in its if not requests[run]}
        for run, request in requests.items():
            assert run.tool
            origin = run.version.origin if run.version and request else run.origin
            clue = Clue(run.tool, request or None, origin, frozenset([root]), Role.APPLIES)
            yield replace(clue, is_sure=run.tool not in unshown, job=run, is_of_project=True)


def superseding(of_projects: list[Clue], of_jobs: list[Clue]) -> list[Clue]:
    """What a runner installs for a project comes before what a general job has put on PATH."""
    own: dict[Tool, set[str]] = defaultdict(set)
    for clue in of_projects:
        own[clue.tool] |= clue.places if clue.is_sure else set()
    return [
        replace(clue, superseded=clue.superseded | (own[clue.tool] - clue.places))
        if own[clue.tool]
        else clue
        for clue in of_jobs
    ]
