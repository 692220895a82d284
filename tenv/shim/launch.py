"""What a shim is about to run: an answer, installed if need be, and the variables that it adds."""

from __future__ import annotations

import os

from tenv import limits, messages, settings
from tenv.errors import NeedsFullProgram, TenvError, VerificationError, require_libraries
from tenv.frozen import Frozen
from tenv.resolve.ask import ask
from tenv.resolve.context import Context
from tenv.resolve.demand import Choice, Demand
from tenv.resolve.inputs import arguments, units
from tenv.resolve.question import Answer, Question
from tenv.resolve.reasons import RanBefore
from tenv.store.layout import Shims
from tenv.tools import TERRAGRUNT, TOOLS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import NoReturn

    from tenv.world import World

    Installer = Callable[[Context, Demand], None]


class Launch(Frozen):
    context: Context
    answer: Answer
    program: str
    variables: dict[str, str]
    stderr: str

    @staticmethod
    def of(context: Context, answer: Answer) -> Launch:
        """Of an answer that is no refusal."""
        assert answer.program
        stderr = _lines(messages.INFO, answer.notices) + _lines(messages.WARN, answer.warnings)
        if (choice := answer.choice) and messages.shows(messages.DEBUG):
            stderr += _lines(messages.DEBUG, [f"running {choice.binary} ({choice.demand.reason})"])
        if stderr:
            units.is_under_terragrunt(context.world)  # for the record: it decides how paths show
        return Launch(context, answer, answer.program, _variables(context, answer), stderr)

    @property
    def has_last_use(self) -> bool:
        """Whether the day of this run is to be noted beside the program."""
        is_stored = self.answer.choice and self.answer.choice.version and self._is_a_use
        return bool(is_stored) and not settings.switch(self.context.world, "TENV_SKIP_LAST_USE")

    @property
    def audit_log(self) -> str:
        """The file in which this run is to be logged, if any."""
        return self.context.world.variable("TENV_AUDIT_LOG") if self._is_a_use else ""

    @property
    def _is_a_use(self) -> bool:
        choice = self.answer.choice
        is_engine = choice and choice.demand.tool.is_engine
        return not (is_engine and arguments.is_probe(self.context.world))


def hand_over(*_: object) -> NoReturn:
    raise NeedsFullProgram


def question_of(shim: str, world: World) -> Question:
    """What the shim at that path asks. It opens no socket."""
    name = os.path.basename(shim).lower().removesuffix(".exe")
    tool = next((tool for tool in TOOLS if tool.name == name), None)
    if tool is None and name != "tf":
        raise TenvError(f"{shim} is a shim under a wrong name", "link to the shim instead")
    context = Context(world, shims=Shims.around(shim))
    question = Question(context, tool, has_command=True, is_dispatched=units.is_dispatcher(shim))
    return question.replace(read_remote=hand_over, glance=hand_over)


def launch_for(question: Question, installer: Installer | None = None) -> Launch:
    """Raises the answer's refusal."""
    context = question.context
    answer = ask(question)
    if wants_install(context, answer):
        require_libraries()
        assert installer and answer.choice
        try:
            installer(context, answer.choice.demand)
        except TenvError as error:
            if isinstance(error, VerificationError) or not _ran_before(answer.choice):
                raise
            messages.warn(f"{answer.choice.demand.reason}, but {error.problem}")
            question = question.replace(can_fetch=False)
        context = context.fresh()
        context.world.repeatable = False
        answer = ask(question.replace(context=context))

    if answer.refusal:
        messages.write(_lines(messages.WARN, answer.warnings))
        raise answer.refusal
    return Launch.of(context, answer)


def _lines(level: int, texts: Sequence[str]) -> str:
    return "".join([messages.line(level, text) for text in texts])


def _ran_before(choice: Choice) -> bool:
    """Another version may then stand in for it."""
    return isinstance(choice.demand.reason, RanBefore)


def wants_install(context: Context, answer: Answer) -> bool:
    world, choice = context.world, answer.choice
    if not (choice and answer.may_install):
        return False
    wants_remote = not choice.binary or (not choice.demand.needed and settings.force_remote(world))
    return wants_remote and settings.auto_install(world)


def _variables(context: Context, answer: Answer) -> dict[str, str]:
    world, tool = context.world, answer.tool
    version = answer.choice.version if answer.choice else None
    found = {}
    if version is None:
        # A program that is not ours may be another manager's shim, which calls us back.
        depth = len(world.variable("_TENV_DEPTH"))
        if depth >= limits.SHIM_DEPTH:
            raise TenvError(
                f"{answer.program} and tenv's shim keep calling each other",
                "take one of them off PATH, or pin a version that tenv installs",
            )
        found["_TENV_DEPTH"] = "+" * (depth + 1)
    if tool is None or tool.is_engine:
        return found

    for name in tool.own_version_variables:  # the first beats its configuration files too
        if name == tool.own_version_variables[0] or world.variable(name):
            found[name] = str(version or "")
    # It calls the engine's shim from other directories, where these must mean the same.
    for name in (settings.spelling(world, "TENV_ROOT"), "TENV_AUDIT_LOG"):
        if (path := world.variable(name)) and not os.path.isabs(path) and path[0] != "~":
            found[name] = os.path.join(world.working_directory(), path)
    if tool is TERRAGRUNT:
        from tenv.shim import terragrunt

        found |= terragrunt.variables(context, version)
    return found
