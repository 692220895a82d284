"""Putting a request within its limits, and saying so where no version is left."""

from __future__ import annotations

from tenv.errors import TenvError
from tenv.request import Request
from tenv.resolve import requests
from tenv.resolve.demand import Demand, installed_for
from tenv.resolve.ranges import Limits, can_hold
from tenv.resolve.reasons import Constrained, Default

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tenv.formats.text import Origin
    from tenv.project.pins.pin import Pin
    from tenv.project.requirements import Requirement
    from tenv.resolve.context import Context
    from tenv.resolve.root import Root
    from tenv.tools import Tool
    from tenv.version import Version


class NoConstraintError(TenvError):
    """`min-required` has no constraint to take the lowest version of."""


class ConflictError(TenvError):
    """Requests and constraints that exclude each other."""

    def __init__(self, problem: str, origin: Origin) -> None:
        super().__init__(problem, "change them so that they agree")
        self.origin = origin


def of_settings(root: Root, tool: Tool) -> Limits:
    return Limits((), root.settings.policy(tool), root.settings.min_release_age)


def with_constraints(root: Root, demand: Demand) -> Demand:
    found = root.constraints(demand.tool)
    demand = demand.replace(limits=demand.limits.adding(found.known))
    return demand.noting(*found.unknown, unread=(*found.unknown, *found.unfollowed))


def with_passing_constraints(root: Root, demand: Demand) -> Demand:
    """Never to a conflict, since `init -upgrade` must run to replace a fetched module."""
    found = root.passing_constraints(demand.tool)
    limits = demand.limits.adding(found.known)
    if found.known and can_hold(demand.request, limits.rules):
        demand = demand.replace(limits=limits)
    return demand.noting(*found.unknown)


def narrowed(context: Context, demand: Demand) -> Demand:
    """With the user's default constraint added, and known to be satisfiable."""
    if demand.is_fixed:
        return demand.replace(limits=demand.limits.replace(constraints=()))
    limits = demand.limits.adding(requests.default_constraint(context, demand.tool))
    constraints, reason = limits.constraints, demand.reason
    if constraints and reason.is_open:
        reason = Constrained(constraints[0].origin, constraints)
    demand = demand.replace(limits=limits, reason=reason)
    if demand.request.text == "min-required" and not constraints:
        raise NoConstraintError(
            f"min-required ({reason}) needs a constraint, "
            f"but {demand.directory} states none for {demand.tool}",
            "add one, or ask for a version",
        )
    if not can_hold(demand.request, constraints):
        raise _conflict(demand, constraints)
    if limits.policy and not demand.needed and not can_hold(demand.request, limits.rules):
        raise _conflict(demand, limits.rules)
    return demand


def _conflict(demand: Demand, rules: Sequence[Requirement]) -> ConflictError:
    """Names no more of the rules than it takes to show the conflict."""
    culprits = list(rules)
    for each in rules:
        others = [other for other in culprits if other is not each]
        if not can_hold(demand.request, others):
            culprits = others
    parts = [str(each) for each in culprits]
    if can_hold(Request("latest"), culprits):
        parts.insert(0, f"'{demand.request}' ({demand.reason})")
    problem = f"no version of {demand.tool} can satisfy {' and '.join(parts)}"
    return ConflictError(problem, culprits[0].origin)


def conflicts(root: Root, tool: Tool, version: Version) -> list[Requirement]:
    """The constraints for which the tool itself would refuse to run as that version."""
    return [each for each in root.constraints(tool).known if each.rejects(version)]


def version_of_default(context: Context, tool: Tool, default: Pin) -> Version | None:
    """The version that one of the user's defaults runs where a project says nothing."""
    try:
        demand = narrowed(context, Demand(tool, default.request(), reason=Default(default.origin)))
    except (ConflictError, NoConstraintError):
        return None
    return installed_for(context, demand).version
