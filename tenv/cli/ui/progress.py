"""Showing how far a command is through many roots."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tenv import messages
from tenv.cli.ui import output


@contextmanager
def counting(activity: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and elsewhere one line. The first report is of none done."""

    def announce(done: int, total: int) -> None:
        if not done:
            messages.info(f"{activity} for {output.count(total, 'root')}")

    if not (sys.stderr and sys.stderr.isatty() and messages.shows(messages.INFO)):
        yield announce
        return
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True, color_system="auto" if output.wants_colour() else None)
    columns = (activity, progress.BarColumn(), progress.MofNCompleteColumn())
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        console.show_cursor()  # a kill must not leave it hidden
        task = bar.add_task(activity, visible=False)
        yield lambda done, total: bar.update(task, completed=done, total=total, visible=True)
