"""The one function that says what runs here."""

from __future__ import annotations

from tenv import settings
from tenv.errors import TenvError
from tenv.resolve.inputs import directories, units
from tenv.resolve.judge import judge
from tenv.resolve.question import Answer, Question
from tenv.tools import OPENTOFU, TERRAGRUNT


def ask(question: Question) -> Answer:
    """The shim acts on the answer, and every other caller shows it."""
    try:
        answer = _route(question)
    except TenvError as refusal:
        answer = Answer(question.tool, question.directory, refusal=refusal)
    if question.wants_explanation and answer.tool and answer.directory:
        from tenv.resolve.explanation import explain

        found = explain(question.context, answer.tool, answer.directory, answer.choice)
        return answer.replace(explanation=found)
    return answer


def _route(question: Question) -> Answer:
    world, tool = question.context.world, question.tool
    is_plain_engine = tool and tool.is_engine and question.request is None
    if tool and is_plain_engine and settings.switch(world, f"{tool.prefix}AGNOSTIC_PROXY"):
        tool = None
        question = question.replace(tool=None)
    directory = question.directory or directories.work_directory(world, tool or OPENTOFU)
    if tool is TERRAGRUNT:
        from tenv.resolve.terragrunt import own_call

        return own_call.answer(question, directory)
    is_for_engine = tool is None or tool.is_engine
    if is_for_engine and (question.is_dispatched or world.variable(units.LAUNCH_VARIABLE)):
        from tenv.resolve.terragrunt import dispatch

        return dispatch.answer(question, directory)
    return judge(question, directories.owner_of(world, directory))
