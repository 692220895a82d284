"""The say that a saved plan and the local state have in which version runs."""

from __future__ import annotations

from tenv.project.writers import Writer
from tenv.request import Request
from tenv.resolve import demand as sources
from tenv.resolve import states
from tenv.resolve.demand import Demand, can_hold
from tenv.version import Version
from tenv.world import World


def followed(world: World, demand: Demand) -> Demand:
    """For an engine's demand that no variable, pin or lock made exact."""
    is_open = demand.source in (sources.NEWEST, sources.CONSTRAINTS)
    writer = states.local_writer(world, demand.directory, demand.tool) if is_open else None
    if writer and writer.engine in (None, demand.tool):
        if _allows(demand, writer.version):
            demand = _asked_by(demand, sources.STATE, writer)
        elif can_hold(patches_of(writer.version), (*demand.requirements, *demand.policy)):
            demand = demand.replace(near=writer.version)

    maker = states.plan_maker(world, demand.directory)
    if maker is None or maker.engine not in (None, demand.tool) or demand.request.is_system:
        return demand
    is_bound = demand.source in (sources.VARIABLE, sources.PIN)
    if _allows(demand, maker.version) and (not is_bound or demand.admits(maker.version)):
        return _asked_by(demand, sources.PLAN, maker)
    return demand


def patches_of(version: Version) -> Request:
    return Request(".".join(map(str, version.numbers[:2])))


def _allows(demand: Demand, version: Version) -> bool:
    return all(each.allows(version) for each in (*demand.requirements, *demand.policy))


def _asked_by(demand: Demand, source: str, writer: Writer) -> Demand:
    request = Request(str(writer.version))
    return demand.replace(
        source=source, request=request, origin=writer.origin, writer=writer, otherwise=demand
    )
