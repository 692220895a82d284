"""The say that a saved plan and the local state have in which version runs."""

from __future__ import annotations

from tenv.project.state.writers import Writer
from tenv.request import Request
from tenv.resolve import demand as sources
from tenv.resolve.demand import Demand
from tenv.resolve.inputs import states
from tenv.resolve.inputs.arguments import engine_command
from tenv.version import Version
from tenv.world import World


def followed(world: World, demand: Demand) -> Demand:
    """For an engine's demand that no variable, pin or lock made exact."""
    is_open = demand.source in (sources.NEWEST, sources.CONSTRAINTS)
    writer = _writer(world, demand) if is_open else None
    if writer and writer.engine in (None, demand.tool) and _allows(demand, writer.version):
        demand = _asked_by(demand, sources.STATE, writer)
    elif writer:  # the state has to move, but no further than it must
        demand = demand.replace(near=writer.version)

    maker = states.plan_maker(world, demand.directory)
    if maker is None or maker.engine not in (None, demand.tool) or demand.request.is_system:
        return demand
    is_bound = demand.source in (sources.VARIABLE, sources.PIN)
    if _allows(demand, maker.version) and (not is_bound or demand.admits(maker.version)):
        return _asked_by(demand, sources.PLAN, maker)
    return demand


def _writer(world: World, demand: Demand) -> Writer | None:
    """A migration may have only other workspaces to go by."""
    found = states.local_writer(world, demand.directory, demand.tool)
    if found is None and world.once(engine_command).name == "init":
        others = states.other_writers(world, demand.directory, demand.tool)
        return max(others, key=lambda writer: writer.version, default=None)
    return found


def patches_of(version: Version) -> Request:
    return Request(".".join(map(str, version.numbers[:2])))


def _allows(demand: Demand, version: Version) -> bool:
    return all(each.allows(version) for each in (*demand.requirements, *demand.policy))


def _asked_by(demand: Demand, source: str, writer: Writer) -> Demand:
    request = Request(str(writer.version))
    return demand.replace(
        source=source, request=request, origin=writer.origin, writer=writer, otherwise=demand
    )
