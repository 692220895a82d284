"""Which engine is meant where none is declared."""

from __future__ import annotations

import os

from tenv.formats.text import FileError, Origin
from tenv.project import tree
from tenv.project.pins.pin_files import read_plain_pin
from tenv.resolve.context import Context
from tenv.resolve.engine import (
    EngineChoice,
    NoEvidenceError,
    UndecidedEngineError,
    declared,
    nearest_declarations,
)
from tenv.resolve.inputs import units
from tenv.tools import ENGINES, OPENTOFU, Tool, find_engine
from tenv.world import World

_SETTLE = "run `tenv engine tofu -w` or `tenv engine terraform -w` in the project to declare it"


def decide(context: Context, directory: str) -> EngineChoice:
    """The declared engine, or else the inferred one."""
    return declared(context, directory, strict=True) or _infer(context, directory)


def default_engine(context: Context) -> tuple[Tool, Origin] | None:
    pin = context.world.once(read_plain_pin, context.store.engine_file)
    if pin is None:
        return None
    engine = None if pin.fault else find_engine(pin.text)
    if engine is None:
        raise FileError(pin.origin, "this names no engine", "run `tenv engine NAME`")
    return engine, pin.origin


def _infer(context: Context, directory: str) -> EngineChoice:
    from tenv.resolve.inputs import states

    world = context.world
    maker = states.plan_maker(world, directory)
    if maker and maker.engine:
        return EngineChoice(maker.engine, maker.origin, f"the plan {maker.origin}")
    evidence = _project_evidence(world, directory)
    if len({choice.engine for choice in evidence}) > 1:
        first = evidence[0]
        other = next(choice for choice in evidence if choice.engine is not first.engine)
        raise UndecidedEngineError(
            f"{first.engine} is {first.reason}, but {other.engine} is {other.reason}", _SETTLE
        )
    if evidence:
        return evidence[0]
    writer = states.local_writer(world, directory) if context.personal else None
    if writer and writer.engine:
        return EngineChoice(writer.engine, writer.origin, f"the state {writer.origin}")

    named = [engine for engine in ENGINES if world.variable(engine.variable).strip()]
    if len(named) == 1:
        return EngineChoice(named[0], Origin(named[0].variable), f"{named[0].variable} being set")
    if default := default_engine(context):
        return EngineChoice(*default, f"your default, in {default[1].name}")
    from tenv.resolve.inputs.system import find_on_path

    present = [
        engine
        for engine in ENGINES
        if context.store.versions(engine) or find_on_path(world, engine.name)
    ]
    if len(present) == 1:
        return EngineChoice(present[0], None, "its being the only engine on this machine")
    if both := nearest_declarations(world, directory):
        raise NoEvidenceError(
            f"{both[0].origin} pins OpenTofu and {both[1].origin} pins Terraform", _SETTLE
        )
    raise NoEvidenceError(f"nothing says whether {directory} uses OpenTofu or Terraform", _SETTLE)


def _project_evidence(world: World, directory: str) -> list[EngineChoice]:
    from tenv.hcl import documents
    from tenv.project import modules
    from tenv.project.state.writers import REGISTRIES

    unit = units.unit_in(world, directory)
    places = unit.module_directories() if unit else (directory, "")
    found = []
    for module in modules.load_tree(world, OPENTOFU, *places).values():
        if block := module.language:
            found.append(
                EngineChoice(OPENTOFU, block.origin, f"the language block at {block.origin}")
            )
    for place in filter(None, places):
        names = world.once(modules.file_names, place)
        for name in names:
            if (twin := modules.tf_twin(name)) and twin not in names:
                path = os.path.join(place, name)
                found.append(EngineChoice(OPENTOFU, Origin(path, 1), f"{path}, with no .tf twin"))
    path = os.path.join(directory, tree.PROVIDER_LOCK)
    lock = documents.read(world, path) if world.is_file(path) else None
    for block in lock.blocks("provider", labelled=True) if lock else ():
        if engine := REGISTRIES.get(block.label.partition("/")[0]):
            found.append(EngineChoice(engine, block.origin, f"the registry at {block.origin}"))
    return found
