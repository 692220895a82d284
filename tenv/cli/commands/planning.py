"""The planner as the commands use it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tenv import messages
from tenv.cli import options

if TYPE_CHECKING:
    from tenv.fleet.notes import Notes
    from tenv.fleet.planning.planner import Planner
    from tenv.fleet.project import Project
    from tenv.resolve.context import Context


@contextmanager
def planner_of(context: Context, project: Project) -> Iterator[Planner]:
    """What it has noted is shown even where planning fails."""
    from tenv.fleet.planning.planner import Planner
    from tenv.install.releases import Releases

    with Releases(context, options.download_options()) as releases:
        planner = Planner(project, releases)
        try:
            yield planner
        finally:
            show(planner.notes)


def show(notes: Notes) -> None:
    for level, text in notes.take():
        messages.write(messages.line(level, text))
