"""What names an engine in so many words: variables, a unit's binary, keys, pins and the lock."""

from __future__ import annotations

import os

from tenv.caching import remembered
from tenv.errors import TenvError
from tenv.formats.text import FileError, Origin
from tenv.frozen import Frozen
from tenv.project import config, lockfile
from tenv.project.pins.pin_files import pins_seen_from, read_plain_pin
from tenv.resolve.inputs import units
from tenv.resolve.reasons import CHOSEN, GUESSED, Declared, Inferred, Reason
from tenv.tools import ENGINES, Tool, find_engine
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenv.project.pins.pin import Pin
    from tenv.resolve.context import Context
    from tenv.resolve.root import Root


class EngineChoice(Frozen):
    engine: Tool
    reason: Reason
    basis: str = CHOSEN

    @property
    def is_declared(self) -> bool:
        return isinstance(self.reason, Declared)

    def agrees_with(self, other: EngineChoice) -> bool:
        return self.engine is other.engine


class UndecidedEngineError(TenvError):
    """Nothing settles which engine is meant."""


class NoEvidenceError(UndecidedEngineError):
    """Nothing at all points either way."""


def unit_binary(root: Root, *, strict: bool) -> tuple[str, Origin] | None:
    """The unit's `terraform_binary`, unless something stronger is set.

    With `strict`, one that cannot be evaluated is an error: to go on would be to override it.
    """
    if from_variable(root.world) or not root.unit:
        return None
    own = own_tf_path(root.world)
    if own and os.path.basename(own[0]) not in ("tf", "tf.exe"):
        return None
    from tenv.hcl.scanner import UnknownValueError

    try:
        return root.unit.terraform_binary()
    except UnknownValueError as unknown:
        if not strict:
            return None
        raise UndecidedEngineError(
            str(unknown), "name the engine with TENV_ENGINE, or the binary with --tf-path"
        ) from None


@remembered
def nearest(root: Root) -> list[EngineChoice]:
    """Those of the nearest project directory that has any: one engine, or both."""
    world, start = root.world, root.directory
    for directory in root.project_directories:
        if setting := world.once(config.config_in, directory).engine:
            return [EngineChoice(setting[0], Declared(setting[1]))]
        found = []
        for engine in ENGINES:
            pins = root.generated_pins(engine) if directory == start else []
            if pins := pins or pins_seen_from(world, engine, directory, start):
                _refuse_unreadable(pins[0])
                found.append(EngineChoice(engine, Declared(pins[0].origin)))
        if found:
            return found
    return []


def _refuse_unreadable(pin: Pin) -> None:
    """A file of several tools that cannot be read may or may not declare this engine."""
    if pin.fault and not pin.is_malformed and pin.origin.name.endswith((".toml", ".tool-versions")):
        raise pin.fault


def locked(root: Root) -> list[EngineChoice]:
    """The engines of the root's own entry."""
    found = []
    for engine in ENGINES:
        for entry in root.entries(engine).values():
            basis = GUESSED if lockfile.ENGINE in root.mark(engine) else CHOSEN
            found.append(EngineChoice(engine, Declared(entry), basis))
    return found


def turning_the_entry(root: Root) -> EngineChoice | None:
    """The nearest key or pin, where it names another engine than the root's entry has."""
    pinned = only(nearest(root))
    entry = only(locked(root)) if pinned else None
    return pinned if pinned and entry and not pinned.agrees_with(entry) else None


def only_locked_engine(root: Root) -> EngineChoice | None:
    """The engine of all the roots in its lock, unless `lock` has left this one's undecided."""
    if root.lock is None or root.lock.mark_of(root.name_in_lock):
        return None
    return only(root.world.once(_engines_in, root.lock))


def _engines_in(_: World, lock: lockfile.Lock) -> list[EngineChoice]:
    found = []
    for engine in ENGINES:
        name = next((name for name, tools in lock.roots.items() if engine.name in tools), None)
        if name is not None:
            found.append(EngineChoice(engine, Declared(lock.origin(name))))
    return found


def default_engine(context: Context) -> EngineChoice | None:
    pin = context.world.once(read_plain_pin, context.store.engine_file)
    if pin is None:
        return None
    engine = None if pin.fault else find_engine(pin.text)
    if engine is None:
        raise FileError(pin.origin, "this names no engine", "run `tenv engine NAME`")
    return EngineChoice(engine, Inferred(pin.origin, f"your default, in {pin.origin.name}"))


def only(found: list[EngineChoice]) -> EngineChoice | None:
    return found[0] if len(found) == 1 else None


def from_variable(world: World) -> EngineChoice | None:
    value = world.variable("TENV_ENGINE").strip()
    if not value:
        return None
    engine = find_engine(value)
    if engine is None:
        raise TenvError(f"TENV_ENGINE is '{value}'", "set it to tofu or terraform")
    return EngineChoice(engine, Declared(Origin("TENV_ENGINE")))


def own_tf_path(world: World) -> tuple[str, str] | None:
    return units.own_tf_path(world) if units.is_under_terragrunt(world) else None
