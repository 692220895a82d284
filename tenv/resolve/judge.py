"""The answer for one root: the engine's table, the version's table, and then the guards."""

from __future__ import annotations

from tenv.errors import TenvError
from tenv.resolve.guards import every_call
from tenv.resolve.inputs import arguments, units
from tenv.resolve.question import Answer, Call, Question
from tenv.resolve.root import Root
from tenv.resolve.tables import engines, versions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenv.resolve.demand import Choice


def judge(question: Question, root: Root, choice: Choice | None = None) -> Answer:
    """`choice` is the version's, where the caller has it already."""
    tool, engine = question.tool, None
    if tool is None:
        try:
            engine = engines.decide(root)
        except TenvError as refusal:
            return Answer(None, root, refusal=refusal)
        tool = engine.engine
    is_given = question.has_command
    command = arguments.Command(root.world, is_given=is_given) if tool.is_engine else None
    readers, is_typed = (question.read_remote, question.glance), question.request is not None
    call = Call(root, tool, command, *readers, names_engine=not engine, names_version=is_typed)

    failure = None
    try:
        choice = choice or versions.choose(root, tool, question.request)
        if choice.demand.otherwise and not choice.binary:
            from tenv.resolve.stand_ins import stand_in

            choice = stand_in(call, choice, can_fetch=question.can_fetch)
        choice = choice.no_surer_than(engine.basis) if engine else choice
    except TenvError as error:
        choice, failure = None, error  # a refusal of the command itself is the more useful one
    answer = Answer(tool, root, engine, choice, choice.binary if choice else None)
    answer = _guarded(call, answer, failure)
    return answer.replace(may_install=True) if _may_install(call, answer) else answer


def _guarded(call: Call, answer: Answer, failure: TenvError | None) -> Answer:
    choice = answer.choice
    warnings: list[str] = []
    try:
        for command_guard in every_call.OF_COMMANDS:
            warnings += command_guard(call) or ()
        if failure:
            raise failure
        assert choice
        warnings += choice.warnings
        for choice_guard in every_call.OF_CHOICES:
            warnings += choice_guard(call, choice) or ()
        if call.writes_state:
            from tenv.resolve.guards import writing_state

            for choice_guard in writing_state.OF_CHOICES:
                warnings += choice_guard(call, choice) or ()
            answer = answer.replace(backups=writing_state.backups(call, choice))
        elif call.command and call.command.fills_new_workspace:
            from tenv.resolve.guards import writing_state

            for choice_guard in writing_state.OF_INCOMING_STATE:
                warnings += choice_guard(call, choice) or ()
    except TenvError as refusal:
        answer = answer.replace(refusal=refusal)
    notices = choice.demand.caveats.notices if choice else ()
    if not (notices or warnings):
        return answer
    return answer.replace(notices=_news(call, notices, warnings), warnings=tuple(warnings))


def _news(call: Call, notices: tuple[str, ...], said: list[str]) -> tuple[str, ...]:
    """Those that matter to this call, less what the Terragrunt above it has said."""
    if not notices or call.is_harmless:
        return ()
    if launch := units.launch_directory(call.root.world):
        said = [*said, *Root(call.root.context, launch).settings.notices]
    return tuple(notice for notice in notices if notice not in said)


def _may_install(call: Call, answer: Answer) -> bool:
    """Never for a version that nobody asked for, for the other engine, or for a mere probe."""
    if answer.choice is None or (answer.refusal and not answer.is_only_missing):
        return False
    demand = answer.choice.demand
    if demand.reason.is_unasked or demand.request.is_system:
        return False
    is_probe = call.command and arguments.is_probe(call.root.world)
    return not (is_probe or engines.ruling_out(call.root, call.tool))
