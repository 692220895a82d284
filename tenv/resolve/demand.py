"""What a directory asks of a tool, and the installed version that answers it."""

from __future__ import annotations

import os

from tenv.errors import NotInstalledError, TenvError
from tenv.formats.text import Origin
from tenv.frozen import Frozen
from tenv.messages import shell_word
from tenv.request import Request
from tenv.tools import Tool
from tenv.version import Version

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tenv.project.requirements import Requirement
    from tenv.project.state.writers import Writer

# What gave the request. These words appear in JSON output.
ARGUMENT = "argument"
VARIABLE = "variable"
PIN = "pin"
LOCK = "lock"
DEFAULT = "default"
CONSTRAINTS = "constraints"
NEWEST = "newest-installed"
SETUP = "setup"
STATE = "state"
PLAN = "plan"


class Range(Frozen):
    """The versions of a tool that fit a request and some constraints."""

    tool: Tool
    request: Request
    requirements: tuple[Requirement, ...] = ()
    policy: tuple[Requirement, ...] = ()  # from [allow]: a range skips what these rule out
    min_age: tuple[int, Origin] | None = None  # in seconds: a range skips younger releases
    near: Version | None = None  # with this, the best version is the smallest step from it

    def ranked(self, versions: list[Version]) -> list[Version]:
        """Those that fit, best first."""
        fitting = allowed(self.request, self.requirements, versions)
        fitting = [v for v in fitting if all(rule.allows(v) for rule in self.policy)]
        if self.near:
            return by_smallest_step(self.near, fitting)
        return sorted(fitting, reverse=not self.request.wants_lowest)

    @property
    def needed(self) -> Version | None:
        """The only version that can fit, where there is such a one."""
        if self.request.exact:
            return self.request.exact
        named = [version for each in self.requirements if (version := each.constraint.exact)]
        return next(iter(allowed(self.request, self.requirements, named)), None)

    @property
    def wanted(self) -> str:
        """What fits, in a few words."""
        if self.needed:
            return str(self.needed)
        parts = [self._request_text, *(str(each.constraint) for each in self.requirements)]
        return ", ".join(dict.fromkeys(filter(None, parts)))

    @property
    def _request_text(self) -> str:
        return str(self.request)

    @property
    def reason(self) -> str:
        return "asked for on the command line"


class Demand(Range):
    """The range that a directory asks for, and who asked."""

    directory: str = ""
    source: str = NEWEST
    origin: Origin | None = None
    notices: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()  # what could have decided the version, had tenv understood it
    skipped_pins: tuple[TenvError, ...] = ()  # the faults of lines that were meant as pins
    # For a directory that is under a lock, but has no entry in it.
    borrowed_as: str = ""  # why another root's version serves
    doubt: str = ""  # why that is not certain enough to write state with
    writer: Writer | None = None  # where the local state or a saved plan asks
    otherwise: Demand | None = None  # what is asked for without that, or without borrowing

    @property
    def is_fixed(self) -> bool:
        """Whether the request leaves nothing for constraints or a lock to choose."""
        return bool(self.request.exact or self.request.is_system)

    @property
    def _request_text(self) -> str:
        return "" if self.source == CONSTRAINTS else str(self.request)

    def admits(self, version: Version) -> bool:
        """Whether a lock may hold it. Constraints alone choose no pre-release, but admit one."""
        if self.source in (NEWEST, CONSTRAINTS):
            return all(each.allows(version) for each in self.requirements)
        return bool(allowed(self.request, self.requirements, [version]))

    @property
    def reason(self) -> str:
        if self.source == NEWEST and self.tool.is_companion:
            return "nothing asks for a version, so the one on PATH runs, or the newest installed"
        if self.source == NEWEST and self.near:
            return f"nothing asks for a version, so the installed one nearest to {self.near} runs"
        if self.source == NEWEST:
            return "nothing asks for a version, so the newest installed one runs"
        if self.writer:
            deed = "wrote" if self.source == STATE else "made the plan"
            return f"{self.writer} {deed} {self.origin}"
        if self.borrowed_as:
            return f"this directory has no entry in the lock, and {self.origin} {self.borrowed_as}"
        if self.source == CONSTRAINTS:
            more = len(self.requirements) - 1
            return f"{self.requirements[0]}" + (f", and {more} more" if more else "")
        return {
            ARGUMENT: super().reason,
            VARIABLE: f"set by {self.origin}",
            PIN: f"pinned by {self.origin}",
            LOCK: f"locked by {self.origin}",
            DEFAULT: f"your default, from {self.origin}",
            SETUP: "`tenv setup --only` left its shim out",
        }[self.source]

    def not_installed(self, working_directory: str) -> NotInstalledError:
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
        if self.needed or not (self.requirements or self.policy or self.near):
            command += f" {shell_word(self.wanted)}"
        elif os.path.realpath(self.directory) != working_directory:
            command = f"cd {shell_word(self.directory)} && {command}"
        problem = (
            f"{tool} {self.needed} is not installed"
            if self.needed
            else f"no installed {tool} matches '{self.wanted}'"
        )
        next_step = f"run `{command}`"
        if self.source == STATE:
            next_step += f", or pin another version in {self.directory}"
        return NotInstalledError(f"{problem} ({self.reason})", next_step)


class Choice(Frozen):
    """A demand, and the version that it comes to on this machine."""

    demand: Demand
    version: Version | None = None  # None for `system`, or where no one version fits
    binary: str | None = None  # None where nothing that fits is installed
    warnings: tuple[str, ...] = ()


def by_smallest_step(start: Version, versions: list[Version]) -> list[Version]:
    """The nearest minor first, upwards before downwards, and within each its newest patch."""
    own = start.numbers[:2]
    newest_first = sorted(versions, reverse=True)
    upwards = [version for version in newest_first if version.numbers[:2] >= own]
    downwards = [version for version in newest_first if version.numbers[:2] < own]
    return sorted(upwards, key=lambda version: version.numbers[:2]) + downwards


def allowed(
    request: Request, requirements: Sequence[Requirement], versions: list[Version]
) -> list[Version]:
    # Outside the engines, a constraint that names a pre-release is a way to ask for one.
    is_open = request.text in ("latest", "latest-allowed", "min-required")
    if is_open and any(r.constraint.names_prerelease and not r.by_core for r in requirements):
        request = Request("latest-pre")
    return [v for v in request.filter(versions) if all(each.allows(v) for each in requirements)]


def can_hold(request: Request, requirements: Sequence[Requirement]) -> bool:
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
