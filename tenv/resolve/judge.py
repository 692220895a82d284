"""The answer for one directory: choose the engine and the version, then pass the guards."""

from __future__ import annotations

from tenv.errors import TenvError
from tenv.resolve import demand as sources
from tenv.resolve import engine, guards, versions
from tenv.resolve.inputs import arguments
from tenv.resolve.inputs.arguments import Command
from tenv.resolve.question import Answer, Call, Question


def judge(question: Question, directory: str) -> Answer:
    context, tool = question.context, question.tool
    answer = Answer(tool, directory)
    if tool is None:
        from tenv.resolve.inference import decide

        try:
            chosen = decide(context, directory)
        except TenvError as refusal:
            return answer.replace(refusal=refusal)
        tool = chosen.engine
        answer = answer.replace(tool=tool, engine=chosen)
    command = Command(context.world, is_given=question.has_command) if tool.is_engine else None
    call = Call(context, tool, directory, command, question.request, question.read_remote)

    failure = None
    try:
        choice = versions.choose(context, tool, directory, question.request)
        if choice.demand.otherwise and not choice.binary:
            from tenv.resolve.stand_ins import stand_in

            choice = stand_in(call, choice, can_fetch=question.can_fetch)
        answer = answer.replace(choice=choice, program=choice.binary)
    except TenvError as error:
        failure = error  # a refusal of the command itself is the more useful one
    warnings: list[str] = []
    try:
        for command_guard in guards.OF_COMMANDS:
            warnings += command_guard(call) or ()
        if failure:
            raise failure
        warnings += choice.warnings
        for choice_guard in guards.OF_CHOICES:
            warnings += choice_guard(call, choice) or ()
        if call.writes_state:
            from tenv.resolve import state_guards

            for choice_guard in state_guards.OF_CHOICES:
                warnings += choice_guard(call, choice) or ()
            answer = answer.replace(backups=state_guards.backups(call, choice))
    except TenvError as refusal:
        answer = answer.replace(refusal=refusal)
    notices = answer.choice.demand.notices if answer.choice else ()
    return answer.replace(
        notices=tuple(notice for notice in notices if notice not in warnings),
        warnings=tuple(warnings),
        may_install=_may_install(call, answer),
    )


def _may_install(call: Call, answer: Answer) -> bool:
    """Never for a version that nobody asked for, for the other engine, or for a mere probe."""
    if answer.choice is None or (answer.refusal and not answer.is_only_missing):
        return False
    demand = answer.choice.demand
    if demand.source == sources.NEWEST or demand.request.is_system:
        return False
    is_probe = call.command and arguments.is_probe(call.context.world)
    return not (is_probe or engine.ruling_out(call.context, call.tool, call.directory))
