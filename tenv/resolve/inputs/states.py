"""Finding a root's state, and a command's saved plan, as the engine would."""

from __future__ import annotations

import os

from tenv.errors import TenvError
from tenv.frozen import Frozen
from tenv.hcl.scanner import UnknownValueError
from tenv.project import modules
from tenv.project.state import backend as backends
from tenv.project.state import state_file, writers
from tenv.project.state.backend import LOCAL, WORDS, Backend
from tenv.project.state.writers import Reading, Writer
from tenv.resolve.inputs import directories, units
from tenv.resolve.inputs.arguments import engine_command
from tenv.tools import OPENTOFU, TERRAFORM, Tool
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tenv.project.terragrunt.unit import Unit

    RemoteReader = Callable[[World, "Location"], Reading]

_EDIT_ANY_FILE = ("state mv", "state rm", "state replace-provider")  # with -state=, on any backend


class Location(Frozen):
    backend: Backend
    directory: str  # where the engine runs, which relative paths start from
    workspace: str
    path: str = ""  # of the file, where the state is one
    unit: Unit | None = None  # where Terragrunt has yet to start the engine


def locate(world: World, root: str, engine: Tool) -> Location:
    """`root` is the directory that is decided for: under Terragrunt, the unit."""
    command = world.once(engine_command)
    directory, unit = world.once(_working_directory, root)
    backend = backends.recorded(world, directory)
    if backend is None and _migrates(world, root, engine):  # from the file to the new backend
        backend = backends.default(directory)
    backend = backend or _configured(world, engine, directory, unit)
    backend = backend or backends.default(directory)
    location = Location(backend, directory, backends.workspace(world, directory), unit=unit)
    named = command.flag("state")
    if named and (backend.kind == LOCAL or command.name in _EDIT_ANY_FILE):
        return location.replace(path=os.path.join(directory, named))
    if backend.kind == LOCAL:
        return location.replace(path=backends.local_path(backend, directory, location.workspace))
    return location


def moves_to_first_backend(world: World, root: str, engine: Tool) -> bool:
    """Whether a plain `init` will offer to move local state into a backend that was just added."""
    return world.once(_moves_to_first_backend, root, engine)


def _moves_to_first_backend(world: World, root: str, engine: Tool) -> bool:
    command = world.once(engine_command)
    if command.name != "init" or command.is_harmless:
        return False
    if not command.has_switch("backend", default=True):
        return False
    try:
        directory, unit = world.once(_working_directory, root)
        local = backends.default(directory)
        if backends.recorded(world, directory) or not _in_workspaces(world, local, directory):
            return False
        return _configured(world, engine, directory, unit) is not None
    except TenvError:
        return False


def _migrates(world: World, root: str, engine: Tool) -> bool:
    return world.once(engine_command).migrates_state or moves_to_first_backend(world, root, engine)


def _in_workspaces(world: World, backend: Backend, directory: str) -> list[Writer]:
    """The writers of all the states of a local backend."""
    folder = os.path.dirname(os.path.dirname(backends.local_path(backend, directory, "any")))
    names = [backends.DEFAULT_WORKSPACE, *world.names(folder)]
    return _writers_of(world, [backends.local_path(backend, directory, name) for name in names])


def _writers_of(world: World, paths: list[str]) -> list[Writer]:
    readings = (world.once(state_file.read, os.path.normpath(path)) for path in paths)
    return [reading.writer for reading in readings if reading.writer]


def other_writers(world: World, root: str, engine: Tool) -> list[Writer]:
    """Of the further local states that the command writes: `-state-out`, or all workspaces."""
    command = world.once(engine_command)
    try:
        directory, _ = world.once(_working_directory, root)
        if named := command.flag("state-out"):
            return _writers_of(world, [os.path.join(directory, named)])
        if not _migrates(world, root, engine):
            return []
        location = locate(world, root, engine)
        found = _in_workspaces(world, location.backend, directory) if location.path else []
    except TenvError:
        return []
    own = os.path.normpath(location.path)
    return [writer for writer in found if writer.origin.name != own]


def read(
    world: World, root: str, read_remote: RemoteReader | None = None, engine: Tool = OPENTOFU
) -> Reading:
    """It never raises. OpenTofu is the engine that sees all of a module's files."""
    try:
        location = locate(world, root, engine)
        kind = location.backend.kind
        if location.path:
            reading = world.once(state_file.read, location.path)
        elif kind not in backends.REMOTE_KINDS:
            unsupported = TenvError(f"the {kind} backend is unsupported")
            reading = Reading(writers.UNSUPPORTED, error=unsupported)
        elif read_remote is None:
            reading = Reading(writers.NOT_READ)
        else:
            world.repeatable = False
            reading = read_remote(world, location)
        reading = _weighed(world, location, reading)
        return reading.replace(backend=kind, workspace=location.workspace)
    except TenvError as error:
        return Reading(writers.ERROR, error=error)


def local_writer(world: World, root: str, engine: Tool = OPENTOFU) -> Writer | None:
    """None too where the state is remote, or where it cannot be found or read."""
    return world.once(_local_writer, root, engine)


def _local_writer(world: World, root: str, engine: Tool) -> Writer | None:
    try:
        may_be_local = _may_be_local(world, root, engine)
    except (TenvError, UnknownValueError):
        return None
    return read(world, root, None, engine).writer if may_be_local else None


def _may_be_local(world: World, root: str, engine: Tool) -> bool:
    """Most roots have no local state, and are spared a second scan of their files."""
    directory, unit = world.once(_working_directory, root)
    if world.once(engine_command).flag("state"):
        return True
    if record := backends.record(world, directory):
        return b'"local"' in record or b'"type"' not in record
    workspace = backends.workspace(world, directory)
    if world.is_file(backends.local_path(backends.default(directory), directory, workspace)):
        return True
    if unit and (unit.remote_state() or unit.generated_files()):
        return True
    module, overlay = _places(directory, unit)
    return world.once(modules.Module, engine, world.real_path(module), overlay).has_local_backend


def _weighed(world: World, location: Location, reading: Reading) -> Reading:
    """OpenTofu too records Terraform's registry, for a provider whose source spells it out."""
    writer = reading.writer
    if writer is None or writer.engine is not TERRAFORM or writers.only_engine(writer.version):
        return reading
    places = _places(location.directory, location.unit)
    files = modules.files_with(world, OPENTOFU, places, {}, (b'"registry.terraform.io/',))
    if any(not modules.is_override(name) for name, _ in files):  # those are listed regardless
        return reading.replace(writer=writers.identify(writer.version, None, writer.origin))
    return reading


def plan_maker(world: World, root: str) -> Writer | None:
    """Of the plan that the command applies or shows, if any."""
    return world.once(_plan_maker, root)


def _plan_maker(world: World, root: str) -> Writer | None:
    command = world.once(engine_command)
    if command.name not in ("apply", "show") or command.is_harmless:
        return None
    name = command.flag("plan") or command.operand()
    if not name:
        return None
    from tenv.project.state import plans

    directory, _ = world.once(_working_directory, root)
    return plans.maker_of(world, os.path.join(directory, name))


def _working_directory(world: World, root: str) -> tuple[str, Unit | None]:
    """Where the engine runs. With the unit, unless Terragrunt has prepared that place already."""
    if world.once(engine_command).word:
        here = directories.work_directory(world, OPENTOFU)
        if units.cache_digest(here) and directories.owner_of(world, here) == root:
            return here, None
    unit = units.unit_in(world, root)
    if unit is None:
        return root, None
    from tenv.resolve.inputs import unit_cache

    return unit_cache.working_directory(world, unit), unit


def _places(directory: str, unit: Unit | None) -> tuple[str, str]:
    """The module's directory, and any that is copied over it. A cache holds both already."""
    return unit.module_directories() if unit and unit.directory == directory else (directory, "")


def _configured(world: World, engine: Tool, directory: str, unit: Unit | None) -> Backend | None:
    problems: list[str] = []
    try:
        if unit and (remote_state := unit.remote_state()):
            return Backend(remote_state.backend, remote_state.origin, remote_state.value)
        generated = {
            name: file.body(WORDS)
            for name, file in (unit.generated_files(problems) if unit else {}).items()
            if modules.is_configuration(name)
        }
    except UnknownValueError as unknown:
        raise backends.unknown_backend(str(unknown)) from None
    files = modules.files_with(world, engine, _places(directory, unit), generated, WORDS)
    found = backends.configured(body for _, body in files)
    if problems and not found:  # a file that tenv cannot place may hold the block
        raise backends.unknown_backend(problems[0])
    return found
