"""The planner in process, over releases that are only a list."""

import hashlib
from types import SimpleNamespace

from tenv.errors import TenvError
from tenv.fleet.planning.goals.lock import LockOptions, LockRoots
from tenv.fleet.planning.goals.outdated import Outdated
from tenv.fleet.planning.locking import baseline
from tenv.fleet.planning.planner import Planner
from tenv.fleet.project import Project
from tenv.fleet.survey import roots_at, survey
from tenv.install.releases import Releases
from tenv.remote import assets
from tenv.remote.errors import NotFoundError
from tenv.remote.formats import Listing
from tenv.request import Request
from tenv.resolve.context import Context
from tenv.tools import OPENTOFU, TERRAFORM, find_tool
from tenv.version import Version
from tenv.world import World

RELEASES = {
    TERRAFORM: "1.3.9 1.5.2 1.5.7 1.6.6 1.9.1 1.9.8 1.10.5 1.15.5",
    OPENTOFU: "1.6.2 1.9.1 1.10.6",
}


class ListedReleases(Releases):
    def __init__(self, context, releases=RELEASES):
        super().__init__(context)
        self._lists = {
            tool: Listing(frozenset(map(Version.parse, text.split())))
            for tool, text in releases.items()
        }

    def listing(self, tool):
        if tool not in self._lists:
            raise TenvError("there is no list")
        return self._lists[tool]

    def checksums(self, tool, version, source=None):
        if tool in self._lists and version not in self._lists[tool].versions:
            raise NotFoundError(f"there is no {tool} {version}")
        names = (asset.name for asset in assets.all_assets(tool, version))
        hashes = {name: hashlib.sha256(name.encode()).hexdigest() for name in names}
        return SimpleNamespace(hashes=hashes, verify=lambda: None)


def context_of(box):
    return Context(World(box.env), str(box.root))


def planner_of(box, project=None, releases=RELEASES):
    context = context_of(box)
    project = project or Project(context.project_only(), str(box.project))
    return Planner(project, ListedReleases(context, releases))


def start_of(box, *only):
    scope = baseline.Scope(frozenset(str(box.project / name) for name in only))
    return baseline.establish(context_of(box).project_only(), str(box.project), scope)


def lock(box, *, only=(), to="", releases=RELEASES):
    """Writes the lock. Returns the outcome and the notes."""
    name, _, request = to.partition("@")
    tool = find_tool(name)
    options = LockOptions({tool: Request(request)} if request else {}, tool)
    start = start_of(box, *only)
    planner = planner_of(box, start.project, releases)
    outcome = LockRoots(planner, start, options).plan()
    start.edits.apply()
    return outcome, notes_of(planner)


def outdated(box, releases=RELEASES):
    planner = planner_of(box, releases=releases)
    uses = survey(roots_at(context_of(box), planner.project.roots))
    return Outdated(planner, [use.choice for use in uses if use.choice]).plan()


def notes_of(planner):
    return [text for level, text in planner.notes.take() if level]
