"""The question "what runs here?", and its answer."""

from __future__ import annotations

from tenv.errors import NotInstalledError, TenvError
from tenv.frozen import Frozen
from tenv.resolve.inputs import arguments, directories

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenv.resolve.context import Context
    from tenv.resolve.declarations import EngineChoice
    from tenv.resolve.demand import Choice
    from tenv.resolve.explanation import Explanation
    from tenv.resolve.inputs.arguments import Command
    from tenv.resolve.inputs.states import RemoteReader
    from tenv.resolve.root import Root
    from tenv.tools import Tool


class Question(Frozen):
    context: Context  # the environment, the arguments and the store
    tool: Tool | None  # None for `tf`, and for the dispatcher that Terragrunt is pointed at
    directory: str = ""  # by default, where the tool would work
    request: str | None = None  # that of `tenv TOOL exec`
    has_command: bool = False  # whether the arguments are a whole command line, even if empty
    is_dispatched: bool = False
    wants_explanation: bool = False  # the shim does not pay for reading what lost
    can_fetch: bool = True  # false once auto-install has failed to get a state's writer
    read_remote: RemoteReader | None = None  # for state_guard; without it no socket is opened
    glance: RemoteReader | None = None  # the same for a guess of the lock, with a time limit


class Call(Frozen):
    """A question whose tool and root are settled. This is what a guard judges."""

    root: Root
    tool: Tool
    command: Command | None  # None for a tool that is no engine
    read_remote: RemoteReader | None = None
    glance: RemoteReader | None = None
    names_engine: bool = False  # as `terraform` does, and `tf` does not
    names_version: bool = False  # as `tenv TOOL exec` does

    @property
    def is_harmless(self) -> bool:
        """Whether it only shows the version, formats, helps or completes."""
        if self.command:
            return self.command.is_harmless
        return arguments.starts_harmlessly(self.root.world)

    @property
    def writes_state(self) -> bool:
        command = self.command
        if command is None or command.writes_state:
            return command is not None
        if not (command.is_one_of("init") and directories.has_local_states(self.root.world)):
            return False
        return self.root.states.moves_to_first_backend(self.tool)


class Backup(Frozen):
    """A copy to make before the tool runs."""

    state: str
    copy: str


class Answer(Frozen):
    """A refused call still has its choice and program, where those could be worked out."""

    tool: Tool | None = None
    root: Root | None = None
    engine: EngineChoice | None = None  # where the question left the engine open
    choice: Choice | None = None  # None too for a wrapper that a Terragrunt unit names
    program: str | None = None
    notices: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    refusal: TenvError | None = None
    may_install: bool = False  # whether auto-install may fetch what the choice demands
    backups: tuple[Backup, ...] = ()
    explanation: Explanation | None = None

    @property
    def is_only_missing(self) -> bool:
        return isinstance(self.refusal, NotInstalledError)

    @property
    def is_refused_by_guard(self) -> bool:
        """And not for want of a version."""
        return bool(self.choice and self.refusal) and not self.is_only_missing
