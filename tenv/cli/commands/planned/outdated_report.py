"""What `outdated` covers, and what it shows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from tenv import messages
from tenv.cli import options
from tenv.cli.commands import repository
from tenv.cli.ui import output
from tenv.errors import TenvError
from tenv.fleet.notes import Notes
from tenv.fleet.planning.goals.outdated import Outdated, Row
from tenv.fleet.planning.locking import advice
from tenv.fleet.planning.planner import Planner
from tenv.fleet.project import Project
from tenv.fleet.survey import companion_uses, roots_at, survey
from tenv.install.releases import Releases
from tenv.project import tree
from tenv.remote.errors import RemoteError
from tenv.resolve.context import Context
from tenv.resolve.demand import Choice
from tenv.resolve.reasons import Borrowed
from tenv.resolve.root import Root


def report(context: Context, directory: str, *, as_json: bool) -> None:
    project = Project(context.project_only(), directory)
    with Releases(context, options.download_options()) as releases:
        search = _Search(releases, project.top)
        found = list(search.rows(project, project.known_as(directory)))
    behind = [row for row in found if row.is_outdated]
    if as_json:
        output.json([row.fields() for row in found])
    elif behind:
        _show(behind)
    if not search.has_root:
        repository.say_no_root(directory)
    elif not (as_json or behind):
        messages.info("nothing is outdated" + " among the rest" * search.has_gap)


class _Search:
    """Through a project, or through a folder of projects that each have a lock."""

    def __init__(self, releases: Releases, top: str) -> None:
        self._releases = releases
        self._top = top
        self.has_root = False
        self.has_gap = False  # whether a warning has named something that is not covered

    def rows(self, project: Project, start: str) -> Iterator[Row]:
        parts = project.separate_below([start])
        if project.lock or project.roots or not parts:  # a damaged lock ends it here
            yield from self._own_rows(project, start)
        if project.lock:
            repository.mention_separate_locks(project, [start])
            return
        for part in parts:
            try:
                yield from self.rows(Project(self._releases.context.project_only(), part), part)
            except RemoteError:
                raise  # which is no fault of one clone
            except TenvError as error:
                self.has_root = self.has_gap = True
                messages.warn(f"{tree.relative(part, self._top)} is left out: {error}")

    def _own_rows(self, project: Project, start: str) -> Iterator[Row]:
        planner, name = Planner(project, self._releases), tree.relative(project.top, self._top)
        try:
            running = self._running(project, start, planner.notes)
            found = Outdated(planner, running).plan()
            for row in found:
                if row.held_back and row.is_outdated:
                    planner.notes.info(row.held_back.message)
        finally:
            for level, text in planner.notes.take():
                messages.write(messages.line(level, text if name == "." else f"in {name}, {text}"))
        return (row.within(name) for row in found)

    def _running(self, project: Project, start: str, notes: Notes) -> list[Choice]:
        context = self._releases.context.fresh()  # what it remembers of a fleet is then freed
        roots = roots_at(context, (root for root in project.roots if tree.is_within(root, start)))
        uses = survey(roots) + companion_uses(Root(context, project.top), roots)
        self.has_root |= bool(roots)
        for error in (use.error for use in uses if use.error):
            self.has_gap = True
            notes.warn(str(error))
        running, unlisted = [], defaultdict(list)
        for choice in (use.choice for use in uses if use.choice and not use.runs_system):
            if is_borrowed := isinstance(choice.demand.reason, Borrowed):
                unlisted[choice.demand.tool].append(project.name_of(choice.demand.directory))
            running.append(choice.replace(version=None) if is_borrowed else choice)
        for tool, names in unlisted.items():
            notes.warn(
                f"{messages.listed(names)} {'has' if len(names) == 1 else 'have'} no entry for "
                f"{tool} in tenv.lock; run `{advice.command(project, ())}`"
            )
        return running


def _show(rows: list[Row]) -> None:
    header = ["ROOT", "TOOL", "CURRENT", "PATCH", "ALLOWED", "NEWEST", "RELEASE NOTES"]
    columns = ["path", "tool", "current", "newest_patch", "newest_allowed", "newest"]
    cells = [
        [str(row.fields()[name] or "-") for name in [*columns, "release_notes"]] for row in rows
    ]
    if output.terminal_width() is None:
        output.table(cells, header=header)
    else:  # where a link is of use only if it is not broken
        output.table([each[:-1] for each in cells], header=header[:-1])
        output.line()
        output.line("Release notes:")
        for link in sorted({row.release_notes for row in rows if row.release_notes}):
            output.line(f"  {link}")
