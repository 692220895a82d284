"""Finding a root's state, and a command's saved plan, as the engine would."""

from __future__ import annotations

import os

from tenv.caching import lazy, remembered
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
    from collections.abc import Callable, Hashable
    from typing import Any

    from tenv.project.terragrunt.unit import Unit
    from tenv.resolve.context import Context
    from tenv.version import Version

    RemoteReader = Callable[[World, "Location"], Reading]

_EDIT_ANY_FILE = ("state mv", "state rm", "state replace-provider")  # with -state=, on any backend


class Location(Frozen):
    backend: Backend
    directory: str  # where the engine runs, which relative paths start from
    workspace: str
    path: str = ""  # of the file, where the state is one
    unit: Unit | None = None  # where Terragrunt has yet to start the engine
    version: Version | None = None  # of the engine that would run, where that is known
    is_moved_whole: bool = False  # a migration writes the backend's other workspaces too


class States:
    """Those of one root: under Terragrunt, of the unit. OpenTofu sees all of a module's files.

    A context that sees only the project has no local state.
    """

    def __init__(self, context: Context, directory: str) -> None:
        self._context = context
        self._world = context.world
        self._directory = directory
        self._command = engine_command(context.world)
        self.memo: dict[Hashable, Any] = {}

    def locate(self, engine: Tool, workspace: str = "") -> Location:
        """By default, of the selected workspace."""
        world, command = self._world, self._command
        directory, unit = self._working_place
        backend = backends.recorded(world, directory)
        if backend is None and self._migrates(engine):  # from the file to the new backend
            backend = backends.default(directory)
        backend = backend or self.configured(engine) or backends.default(directory)
        workspace = workspace or backends.workspace(world, directory)
        location = Location(backend, directory, workspace, unit=unit)
        named = command.flag("state")
        if named and (backend.kind == LOCAL or command.is_one_of(*_EDIT_ANY_FILE)):
            return location.replace(path=os.path.join(directory, named))
        if backend.kind == LOCAL:
            return location.replace(path=backends.local_path(backend, directory, workspace))
        return location

    def configured(self, engine: Tool) -> Backend | None:
        """What the files say, whatever `init` has recorded."""
        return _configured(self._world, engine, *self._working_place)

    def workspaces(
        self,
        list_remote: Callable[[Location], list[str]] | None = None,
        version: Version | None = None,
    ) -> list[str]:
        """Without `list_remote`, no socket is opened, and a backend has only the selected one."""
        location = self.locate(OPENTOFU).replace(version=version)
        if location.path:
            return self._local_workspaces(location.backend)
        if list_remote and location.backend.kind in backends.REMOTE_KINDS:
            return list(dict.fromkeys(list_remote(location)))
        return [location.workspace]

    def read(
        self,
        read_remote: RemoteReader | None = None,
        engine: Tool = OPENTOFU,
        version: Version | None = None,
        workspace: str = "",
    ) -> Reading:
        """It never raises. Without `read_remote`, no socket is opened."""
        world = self._world
        try:
            location = self.locate(engine, workspace).replace(version=version)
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
                location = location.replace(is_moved_whole=self._command.migrates_state)
                reading = self._with_doubts(read_remote(world, location), location)
            writer = reading.writer and self._judged(reading.writer, location)
            others = tuple(self._judged(each, location) for each in reading.others)
            reading = reading.replace(writer=writer, others=others, is_remote=not location.path)
            return reading.replace(backend=kind, workspace=location.workspace)
        except TenvError as error:
            return Reading(writers.ERROR, error=error, workspace=workspace)

    @remembered
    def read_once(
        self, read_remote: RemoteReader | None, engine: Tool, version: Version | None
    ) -> Reading:
        return self.read(read_remote, engine, version)

    def local(self, engine: Tool) -> Reading | None:
        return self.on_this_machine(engine) if self._world.personal else None

    @remembered
    def on_this_machine(self, engine: Tool) -> Reading | None:
        """In any context. None where the state is sure to be remote or missing."""
        try:
            may_be_local = self._may_be_local(engine)
        except (TenvError, UnknownValueError):
            return None
        return self.read(None, engine) if may_be_local else None

    def local_writer(self, engine: Tool) -> Writer | None:
        reading = self.local(engine)
        return reading.writer if reading else None

    def leading_writer(self, engine: Tool) -> Writer | None:
        """The one whose version keeps running. A migration may have only other workspaces."""
        found = self.local_writer(engine)
        if found is None and self._command.is_one_of("init"):
            return max(self.other_writers(engine), key=lambda writer: writer.version, default=None)
        return found

    def other_writers(self, engine: Tool) -> list[Writer]:
        """Of the further local states that the command writes: `-state-out`, or all workspaces."""
        try:
            directory, _ = self._working_place
            if named := self._command.flag("state-out"):
                return self._writers_of([os.path.join(directory, named)])
            if not self._migrates(engine):
                return []
            location = self.locate(engine)
            found = self._in_workspaces(location.backend) if location.path else []
        except TenvError:
            return []
        own = os.path.normpath(location.path)
        return [writer for writer in found if writer.origin.name != own]

    @lazy
    def plan_maker(self) -> Writer | None:
        """Of the plan that the command applies or shows, if any."""
        command = self._command
        if not command.is_one_of("apply", "show") or command.is_harmless:
            return None
        directory, _ = self._working_place
        name = command.flag("plan") or command.file_operand(directory)
        if not name:
            return None
        from tenv.project.state import plans

        maker = plans.maker_of(self._world, os.path.join(directory, name))
        return maker and self._weighed(maker)

    @lazy
    def incoming_writer(self) -> Writer | None:
        """Of the file that the command takes a whole state from."""
        command, name = self._command, None
        if command.name == "state push":
            name = command.file_operand(self._working_place[0])
        elif command.fills_new_workspace:
            name = command.flag("state")
        found = self._writers_of([os.path.join(self._working_place[0], name)]) if name else []
        return next(iter(found), None)

    @remembered
    def moves_to_first_backend(self, engine: Tool) -> bool:
        """Whether a plain `init` will offer to move local state into a backend just added."""
        world, command = self._world, self._command
        if not command.is_one_of("init") or command.is_harmless:
            return False
        if not command.has_switch("backend", default=True):
            return False
        try:
            directory, _ = self._working_place
            if not directories.has_local_states(world, directory):
                return False
            if backends.recorded(world, directory):
                return False
            has_state = bool(self._in_workspaces(backends.default(directory)))
            return has_state and self.configured(engine) is not None
        except TenvError:
            return False

    def _with_doubts(self, reading: Reading, location: Location) -> Reading:
        """That one object is missing does not show that the root has no state."""
        if reading.condition != writers.NONE or reading.doubt:
            return reading
        if self._in_workspaces(backends.default(location.directory)):
            return reading.replace(doubt="a local one has yet to be moved there")
        if location.backend.is_recorded:
            return reading
        if location.unit:  # mostly from its path or a variable, which may have been another
            return reading.replace(doubt="Terragrunt works out where it is")
        for name in self._world.names(location.directory):
            if "backend" in name.lower() and not modules.is_configuration(name):
                return reading.replace(doubt=f"`init` may be given {name}")
        return reading

    def _migrates(self, engine: Tool) -> bool:
        return self._command.migrates_state or self.moves_to_first_backend(engine)

    def _in_workspaces(self, backend: Backend) -> list[Writer]:
        """The writers of all the states of a local backend."""
        directory, _ = self._working_place
        names = self._local_workspaces(backend)
        return self._writers_of([backends.local_path(backend, directory, name) for name in names])

    def _local_workspaces(self, backend: Backend) -> list[str]:
        world, (directory, _) = self._world, self._working_place
        folder = os.path.dirname(os.path.dirname(backends.local_path(backend, directory, "any")))
        names = (n for n in world.names(folder) if not world.is_file(os.path.join(folder, n)))
        return list(dict.fromkeys([backends.DEFAULT_WORKSPACE, *names]))

    def _writers_of(self, paths: list[str]) -> list[Writer]:
        readings = (self._world.once(state_file.read, os.path.normpath(path)) for path in paths)
        return [self._weighed(reading.writer) for reading in readings if reading.writer]

    def _may_be_local(self, engine: Tool) -> bool:
        """Most roots have no local state, and are spared a second scan of their files."""
        world = self._world
        directory, unit = self._working_place
        if self._command.flag("state"):
            return True
        record = backends.record_path(world, directory)
        if world.file_contains(record, backends.NAMES_A_BACKEND):
            return world.file_contains(record, '"local"')
        if directories.has_local_states(world, directory):
            return True
        if unit and (unit.remote_state() or unit.generated_files()):
            return True
        module, overlay = _places(directory, unit)
        real = world.real_path(module)
        return world.once(modules.Module, engine, real, overlay).has_local_backend

    def _judged(self, writer: Writer, location: Location) -> Writer:
        return self._weighed(_despite_sources(self._world, location, writer))

    def _weighed(self, writer: Writer) -> Writer:
        if not writer.is_by_number:
            return writer
        from tenv.resolve.inputs.known_releases import known_releases

        return writer.knowing(known_releases(self._context, OPENTOFU, self._directory))

    @lazy
    def _working_place(self) -> tuple[str, Unit | None]:
        """Where the engine runs. With the unit, unless Terragrunt has prepared that place."""
        world, root = self._world, self._directory
        if self._command.has_word:
            here = directories.work_directory(world, OPENTOFU)
            if units.cache_digest(here) and directories.owner_of(world, here) == root:
                return here, None
        unit = units.unit_in(world, root)
        if unit is None:
            return root, None
        from tenv.resolve.inputs import unit_cache

        return unit_cache.working_directory(world, unit), unit


def _despite_sources(world: World, location: Location, writer: Writer) -> Writer:
    """OpenTofu too records Terraform's registry, for a provider whose source spells it out."""
    if writer.engine is not TERRAFORM or writers.only_engine(writer.version):
        return writer
    places = _places(location.directory, location.unit)
    files = modules.files_with(world, OPENTOFU, places, {}, (b'"registry.terraform.io/',))
    if any(not modules.is_override(name) for name, _ in files):  # those are listed regardless
        return writers.identify(writer.version, None, writer.origin)
    return writer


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
    places = _places(directory, unit)
    files = (body for _, body in modules.files_with(world, engine, places, generated, WORDS))
    found = backends.configured(
        files, lambda: modules.early_scope(world, engine, places, generated)
    )
    if problems and not found:  # a file that tenv cannot place may hold the block
        raise backends.unknown_backend(problems[0])
    return found
