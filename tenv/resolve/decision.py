"""The version that runs, with its reasons."""

from __future__ import annotations

import os

from tenv.errors import NotInstalledError, TenvError
from tenv.messages import shell_word
from tenv.project.text import Origin
from tenv.request import Request
from tenv.tools import Tool
from tenv.version import Version

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenv.project.requirements import Requirement

# What gave the request. These words appear in JSON output.
ARGUMENT = "argument"
VARIABLE = "variable"
PIN = "pin"
LOCK = "lock"
DEFAULT = "default"
CONSTRAINTS = "constraints"
NEWEST = "newest-installed"
SETUP = "setup"


class Decision:
    def __init__(self, tool: Tool, directory: str) -> None:
        self.tool = tool
        self.directory = directory
        self.request = Request("latest")
        self.source = NEWEST
        self.origin: Origin | None = None
        self.requirements: list[Requirement] = []  # those that narrowed the request
        self.version: Version | None = None  # None for `system`, or where no one version fits
        self.binary: str | None = None  # None where nothing that fits is installed
        self.notices: list[str] = []
        self.within: Decision | None = None  # one that must admit the version too

    def asked_by(self, source: str, request: Request, origin: Origin | None) -> None:
        self.source, self.request, self.origin = source, request, origin

    def ranked(self, versions: list[Version]) -> list[Version]:
        """Those that fit, best first."""
        fitting = allowed(self.request, self.requirements, versions)
        if self.within:
            fitting = list(filter(self.within.admits, fitting))
        return sorted(fitting, reverse=not self.request.wants_lowest)

    def admits(self, version: Version) -> bool:
        """Whether a lock may hold it. Constraints alone choose no pre-release, but admit one."""
        if self.source in (NEWEST, CONSTRAINTS):
            return all(each.allows(version) for each in self.requirements)
        return bool(self.ranked([version]))

    @property
    def needed(self) -> Version | None:
        """The only version that can fit, where there is such a one."""
        named = (each.constraint.exact for each in self.requirements)
        return self.request.exact or next((v for v in named if v and self.ranked([v])), None)

    @property
    def wanted(self) -> str:
        """What fits, in a few words."""
        if self.needed:
            return str(self.needed)
        parts = [str(each.constraint) for each in self.requirements]
        if self.source != CONSTRAINTS:
            parts.insert(0, str(self.request))
        return ", ".join(dict.fromkeys(parts))

    @property
    def reason(self) -> str:
        if self.source == NEWEST:
            return "nothing asks for a version, so the newest installed one runs"
        if self.source == CONSTRAINTS:
            more = len(self.requirements) - 1
            return f"{self.requirements[0]}" + (f", and {more} more" if more else "")
        return {
            ARGUMENT: "asked for on the command line",
            VARIABLE: f"set by {self.origin}",
            PIN: f"pinned by {self.origin}",
            LOCK: f"locked by {self.origin}",
            DEFAULT: f"your default, from {self.origin}",
            SETUP: "`tenv setup --only` left its shim out",
        }[self.source]

    def not_installed(self, working_directory: str) -> TenvError:
        tool = self.tool
        if self.request.is_system:
            return NotInstalledError(
                f"the system's {tool.name} is wanted ({self.reason}), but PATH has only shims",
                f"install {tool} outside tenv, or ask for a version",
            )
        if self.source == NEWEST:
            return NotInstalledError(
                f"no stable {tool} is installed, and nothing here asks for a version",
                f"run `tenv {tool.command} install latest`, or pin one in {tool.pin_files[0]}",
            )
        command = f"tenv {tool.command} install"
        if self.needed or not self.requirements:
            command += f" {shell_word(self.wanted)}"
        elif os.path.realpath(self.directory) != working_directory:
            command = f"cd {shell_word(self.directory)} && {command}"
        problem = (
            f"{tool} {self.needed} is not installed"
            if self.needed
            else f"no installed {tool} matches '{self.wanted}'"
        )
        return NotInstalledError(f"{problem} ({self.reason})", f"run `{command}`")


def allowed(
    request: Request, requirements: list[Requirement], versions: list[Version]
) -> list[Version]:
    # Outside the engines, a constraint that names a pre-release is a way to ask for one.
    is_open = request.text in ("latest", "latest-allowed", "min-required")
    if is_open and any(r.constraint.names_prerelease and not r.by_core for r in requirements):
        request = Request("latest-pre")
    return [v for v in request.filter(versions) if all(each.allows(v) for each in requirements)]


def can_hold(request: Request, requirements: list[Requirement]) -> bool:
    """Whether any version, released or not, could satisfy them all.

    Every range that is not empty holds one of its bounds or a close neighbour of one.
    """
    if request.is_system or not requirements:
        return True
    if request.pattern:
        request = Request("latest-pre")
    constraints = [request.constraint, *(each.constraint for each in requirements)]
    bounds = {bound for each in constraints if each for _, bound in each.terms}
    bounds |= {request.exact or request.prefix or Version(0)}
    for major, minor, patch in [bound.numbers[:3] for bound in bounds]:
        bounds |= {Version(major, minor, patch), Version(major, minor, patch + 1)}
    return bool(allowed(request, requirements, list(bounds)))
