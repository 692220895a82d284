"""Which engine, OpenTofu or Terraform, a directory declares. docs/engines.md has the order."""

from __future__ import annotations

import os

from tenv.errors import TenvError
from tenv.formats.text import Origin
from tenv.project import config, lockfile
from tenv.project.pins.pin_files import Pin, pins_seen_from
from tenv.resolve.context import Context
from tenv.resolve.inputs import directories, units
from tenv.tools import ENGINES, OPENTOFU, Tool, find_engine
from tenv.world import World


class EngineChoice:
    def __init__(self, engine: Tool, origin: Origin | None, evidence: str = "") -> None:
        self.engine = engine
        self.origin = origin
        self.is_declared = not evidence
        self.reason = f"inferred from {evidence}" if evidence else f"declared by {origin}"

    def rules_out(self, tool: Tool) -> bool:
        return self.is_declared and tool.is_engine and tool is not self.engine


class UndecidedEngineError(TenvError):
    """Nothing settles which engine is meant."""


class NoEvidenceError(UndecidedEngineError):
    """Nothing at all points either way."""


def engine_of_program(program: str) -> Tool | None:
    name = os.path.basename(program).removesuffix(".exe")
    return next((engine for engine in ENGINES if engine.name == name), None)


def _from_variable(world: World) -> EngineChoice | None:
    value = world.variable("TENV_ENGINE").strip()
    if not value:
        return None
    engine = find_engine(value)
    if engine is None:
        raise TenvError(f"TENV_ENGINE is '{value}'", "set it to tofu or terraform")
    return EngineChoice(engine, Origin("TENV_ENGINE"))


def unit_binary(world: World, directory: str, *, strict: bool) -> tuple[str, Origin] | None:
    """The unit's `terraform_binary`, unless something stronger is set.

    With `strict`, one that cannot be evaluated is an error: to go on would be to override it.
    """
    if _from_variable(world) or not (unit := units.unit_in(world, directory)):
        return None
    own = units.own_tf_path(world) if units.is_under_terragrunt(world) else None
    if own and os.path.basename(own[0]) not in ("tf", "tf.exe"):
        return None
    from tenv.hcl.scanner import UnknownValueError

    try:
        return unit.terraform_binary()
    except UnknownValueError as unknown:
        if not strict:
            return None
        raise UndecidedEngineError(
            str(unknown), "name the engine with TENV_ENGINE, or the binary with --tf-path"
        ) from None


def _under_terragrunt(world: World, directory: str, strict: bool) -> EngineChoice | None:
    own = units.own_tf_path(world) if units.is_under_terragrunt(world) else None
    if own and (engine := engine_of_program(own[0])):
        return EngineChoice(engine, Origin(own[1]))
    binary = unit_binary(world, directory, strict=strict)
    if binary and (engine := engine_of_program(binary[0])):
        return EngineChoice(engine, binary[1])
    return None


def nearest_declarations(world: World, directory: str) -> list[EngineChoice]:
    """Those of the nearest project directory that has any: one engine, or both."""
    for each in directories.of_project(world, directory):
        if setting := world.once(config.config_in, each).engine:
            return [EngineChoice(*setting)]
        pins = {engine: pins_seen_from(world, engine, each, directory) for engine in ENGINES}
        if each == directory:
            pins = {e: units.generated_pins(world, e, each) + its for e, its in pins.items()}
        found = [EngineChoice(engine, its[0].origin) for engine, its in pins.items() if its]
        for its in filter(None, pins.values()):
            _refuse_unreadable(its[0])
        if found:
            return found
    return []


def _refuse_unreadable(pin: Pin) -> None:
    """A file of several tools that cannot be read may or may not declare this engine."""
    if pin.fault and not pin.is_malformed and pin.origin.name.endswith((".toml", ".tool-versions")):
        raise pin.fault


def declared(
    context: Context, directory: str, *, strict: bool = False, use_lock: bool = True
) -> EngineChoice | None:
    world = context.world
    if choice := _from_variable(world) or _under_terragrunt(world, directory, strict):
        return choice
    found = nearest_declarations(world, directory)
    if not use_lock:
        return found[0] if len(found) == 1 else None
    entries = ((engine, lockfile.entries_for(world, engine, directory)) for engine in ENGINES)
    locked = [EngineChoice(engine, origin) for engine, its in entries for origin in its.values()]
    if len(found) == 1:
        is_contradicted = len(locked) == 1 and locked[0].engine is not found[0].engine
        if is_contradicted and context.personal and found[0].origin:
            from tenv.resolve import overlooked

            if overlooked.file_was_overlooked(world, directory, found[0].origin.name):
                return locked[0]
        return found[0]
    if not locked and not found and context.personal:
        borrowed = only_locked_engine(world, directory)
        if borrowed and (borrowed.engine is OPENTOFU or not _has_tofu_files(world, directory)):
            return borrowed
    return locked[0] if len(locked) == 1 else None


def _has_tofu_files(world: World, directory: str) -> bool:
    """With no twin, so that Terraform would not see the whole module."""
    from tenv.project import modules

    names = world.once(modules.file_names, directory)
    return any(twin not in names for twin in filter(None, map(modules.tf_twin, names)))


def only_locked_engine(world: World, directory: str) -> EngineChoice | None:
    """The engine of all the roots in the directory's lock, if they have but one."""
    lock = world.once(lockfile.lock_for, directory)
    found = world.once(_locked_engines, lock) if lock else []
    return found[0] if len(found) == 1 else None


def _locked_engines(_: World, lock: lockfile.Lock) -> list[EngineChoice]:
    found = []
    for engine in ENGINES:
        root = next((root for root, tools in lock.roots.items() if engine.name in tools), None)
        if root is not None:
            found.append(EngineChoice(engine, lock.origin(root)))
    return found


def ruling_out(context: Context, tool: Tool, directory: str) -> EngineChoice | None:
    """The declaration of the other engine, for which the guard refuses this one."""
    choice = declared(context, directory) if tool.is_engine else None
    return choice if choice and choice.rules_out(tool) else None
