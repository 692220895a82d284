"""The planner as the commands use it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tenv import messages
from tenv.cli import options
from tenv.cli.ui import progress

if TYPE_CHECKING:
    from tenv.fleet.edits.transaction import Edit
    from tenv.fleet.notes import Notes
    from tenv.fleet.planning.planner import Planner
    from tenv.fleet.project import Project
    from tenv.resolve.context import Context

_MOST_FILES = 8


@contextmanager
def planner_of(
    context: Context, project: Project, remote: Collection[str] = ()
) -> Iterator[Planner]:
    """What it has noted is shown even where planning fails. `remote` is as in `KnownStates`."""
    from tenv.fleet.planning.planner import Planner
    from tenv.fleet.states import KnownStates
    from tenv.install.releases import Releases

    with Releases(context, options.download_options()) as releases:
        states = KnownStates(context, remote, lambda: progress.counting("reading remote state"))
        planner = Planner(project, releases, states)
        try:
            yield planner
        finally:
            show(planner.notes)


def show(notes: Notes) -> None:
    for level, text in notes.take():
        messages.write(messages.line(level, text))


def report_files(project: Project, edits: list[Edit], dry_run: bool) -> None:
    names = defaultdict(list)
    for edit in edits:
        verbs = ("would rewrite", "rewrote")
        if edit.old is None:
            verbs = ("would create", "created")
        elif edit.new is None:
            verbs = ("would delete", "deleted")
        names[verbs[0] if dry_run else verbs[1]].append(project.name_of(edit.path))
    for verb, paths in names.items():
        messages.info(f"{verb} {messages.listed(paths, most=_MOST_FILES)}")
