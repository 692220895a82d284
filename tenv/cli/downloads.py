"""Installing on behalf of a command or a shim, with progress on a terminal."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tenv import messages
from tenv.cli.ui import output
from tenv.errors import TenvError
from tenv.install.installer import Installed, Installer, Progress
from tenv.install.releases import DeletedError, Releases
from tenv.remote.config import Options
from tenv.remote.errors import NotFoundError
from tenv.request import Request
from tenv.resolve.context import Context
from tenv.resolve.demand import Choice, Demand, installed_for


@contextmanager
def progress_bars() -> Iterator[Progress | None]:
    if not (sys.stderr and sys.stderr.isatty() and messages.shows(messages.INFO)):
        yield None
        return
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        console=Console(stderr=True, color_system="auto" if output.wants_colour() else None),
        transient=True,
        redirect_stdout=False,
    )
    tasks: dict[str, progress.TaskID] = {}

    def report(name: str, done: int, total: int | None) -> None:
        if name not in tasks:
            tasks[name] = bars.add_task(name)
        bars.update(tasks[name], completed=done, total=total)

    with bars:
        bars.console.show_cursor()  # a kill must not leave it hidden
        yield report


@contextmanager
def installing(context: Context, options: Options | None) -> Iterator[Installer]:
    with Releases(context, options) as releases, progress_bars() as progress:
        yield Installer(releases, progress)


def install_best(context: Context, demand: Demand, options: Options | None) -> Installed:
    with installing(context, options) as installer, _suggesting(installer, demand):
        return installer.satisfy(demand)


def install_needed(context: Context, choice: Choice, options: Options | None) -> Installed:
    with installing(context, options) as installer, _suggesting(installer, choice.demand):
        return installer.install(choice)


@contextmanager
def _suggesting(installer: Installer, demand: Demand) -> Iterator[None]:
    """Name the release that a mistyped version most likely meant."""
    try:
        yield
    except DeletedError:
        raise
    except NotFoundError as error:
        near = demand.needed and installer.releases.nearest(demand.tool, demand.needed)
        if near:
            raise TenvError(error.problem, f"did you mean {near}?") from None
        raise


def install_for_shim(context: Context, demand: Demand) -> None:
    with installing(context, None) as installer:
        installer.satisfy(demand, may_be_recent=True)


def look_remotely(
    context: Context, demand: Demand, options: Options | None, *, install: bool
) -> Choice:
    """The remote's best version, whatever is installed."""
    if install:
        return install_best(context, demand, options).choice
    with Releases(context, options) as releases:
        best = Request(str(next(iter(releases.candidates(demand)))))
    return installed_for(context, demand.replace(request=best))
