"""Which tools a directory uses."""

from __future__ import annotations

from tenv.project import tree
from tenv.project.pins.pin_files import pins_in
from tenv.resolve import declarations, requests
from tenv.resolve.declarations import EngineChoice, UndecidedEngineError
from tenv.resolve.inputs.configured import has_configuration, is_configured, runs_terragrunt
from tenv.resolve.root import Root
from tenv.resolve.tables import engines
from tenv.tools import ENGINES, ORCHESTRATORS, Tool


def engines_of(root: Root) -> list[EngineChoice]:
    """The directory's engine; both where both are pinned; none where a wrapper chooses."""
    both = [] if engines.declared_outside_lock(root, strict=True) else declarations.nearest(root)
    if both and not runs_terragrunt(root.world, root.directory):  # which has to pick one
        return both
    try:
        return [engines.decide(root)]
    except UndecidedEngineError:
        if declarations.unit_binary(root, strict=True):
            return []
        raise


def orchestrators_configured_in(root: Root) -> list[Tool]:
    """Those with a file or a pin in this very directory."""
    world, directory = root.world, root.directory
    return [
        tool
        for tool in ORCHESTRATORS
        if world.once(is_configured, tool, directory) or world.once(pins_in, tool, directory)
    ]


def orchestrators_of(root: Root) -> list[Tool]:
    """Those that are configured, pinned or locked for this directory."""
    return [tool for tool in ORCHESTRATORS if _is_used(root, tool)]


def companions_of(root: Root) -> list[Tool]:
    """Those that the project has asked tenv to look after."""
    setting = root.settings.companions
    return setting[0] if setting else []


def _is_used(root: Root, tool: Tool) -> bool:
    world, directory = root.world, root.directory
    above = tree.project_directories(world, directory) if tool.config_serves_below else []
    return bool(
        any(is_configured(world, tool, each) for each in [directory, *above])
        or world.once(pins_in, tool, directory)
        or any(requests.written(root, tool))
        or root.entries(tool)
    )


def needs_engine(root: Root) -> bool:
    return bool(
        has_configuration(root.world, root.directory)
        or engines.declared(root)
        or declarations.nearest(root)
        or any(root.world.variable(tool.variable) for tool in ENGINES)
    )
