"""Which versions of a tool fit a request within some limits, and which of them is best."""

from __future__ import annotations

from tenv.frozen import Frozen
from tenv.request import Request
from tenv.resolve.reasons import Reason, Typed
from tenv.tools import Tool
from tenv.version import Version

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tenv.formats.text import Origin
    from tenv.project.requirements import Requirement


class Limits(Frozen):
    """What holds whichever source gives the version."""

    constraints: tuple[Requirement, ...] = ()
    policy: tuple[Requirement, ...] = ()  # from [allow]
    min_age: tuple[int, Origin] | None = None  # in seconds: a range skips younger releases

    @property
    def rules(self) -> tuple[Requirement, ...]:
        return self.constraints + self.policy

    @property
    def leave_one(self) -> bool:
        return any(rule.constraint.exact for rule in self.rules)

    def allows(self, version: Version) -> bool:
        return all(rule.allows(version) for rule in self.rules)

    def ban_of(self, version: Version) -> Requirement | None:
        return next((rule for rule in self.policy if not rule.allows(version)), None)

    def adding(self, constraints: Sequence[Requirement]) -> Limits:
        return Limits((*self.constraints, *constraints), self.policy, self.min_age)


class Range(Frozen):
    tool: Tool
    request: Request
    limits: Limits = Limits()
    reason: Reason = Typed()
    near: Version | None = None  # with this, the best version is the smallest step from it

    def ranked(self, versions: list[Version]) -> list[Version]:
        """Those that fit, best first."""
        fitting = allowed(self.request, self.limits.constraints, versions)
        fitting = [version for version in fitting if not self.limits.ban_of(version)]
        if self.near:
            return by_smallest_step(self.near, fitting)
        return sorted(fitting, reverse=not self.request.wants_lowest)

    @property
    def needed(self) -> Version | None:
        """The only version that can fit the request and the constraints, where there is one."""
        if self.request.exact:
            return self.request.exact
        constraints = self.limits.constraints
        named = [version for each in constraints if (version := each.constraint.exact)]
        return next(iter(allowed(self.request, constraints, named)), None) if named else None

    @property
    def wanted(self) -> str:
        """What fits, in a few words."""
        if self.needed:
            return str(self.needed)
        parts = [str(each.constraint) for each in self.limits.constraints]
        if not (parts and self.reason.is_open):
            parts.insert(0, str(self.request))
        return ", ".join(dict.fromkeys(parts))


def by_smallest_step(start: Version, versions: list[Version]) -> list[Version]:
    """The nearest minor first, upwards before downwards, and within each its newest patch."""
    own = start.minor
    newest_first = sorted(versions, reverse=True)
    upwards = [version for version in newest_first if version.minor >= own]
    downwards = [version for version in newest_first if version.minor < own]
    return sorted(upwards, key=lambda version: version.minor) + downwards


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
