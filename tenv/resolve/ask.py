"""The one function that says what runs here."""

from __future__ import annotations

from tenv import settings
from tenv.errors import TenvError
from tenv.resolve.declarations import UndecidedEngineError
from tenv.resolve.inputs import directories, units
from tenv.resolve.inputs.arguments import Command
from tenv.resolve.judge import judge
from tenv.resolve.question import Answer, Question
from tenv.resolve.root import Root
from tenv.tools import ENGINES, OPENTOFU, TERRAGRUNT


def ask(question: Question) -> Answer:
    """The shim acts on the answer, and every other caller shows it."""
    try:
        answer = _route(question)
    except TenvError as refusal:
        root = Root(question.context, question.directory) if question.directory else None
        answer = Answer(question.tool, root, refusal=refusal)
    if question.wants_explanation and answer.tool and answer.root:
        from tenv.resolve.explanation import explain

        return answer.replace(explanation=explain(answer.root, answer.tool, answer.choice))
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
    root = Root(question.context, directories.owner_of(world, directory))
    answer = judge(question, root)
    is_undecided = isinstance(answer.refusal, UndecidedEngineError)
    if is_undecided and Command(world, is_given=question.has_command).is_harmless:
        return _by_either_engine(question, root) or answer
    return answer


def _by_either_engine(question: Question, root: Root) -> Answer | None:
    """To format files or show a version, the first that is installed will do."""
    from tenv.resolve.reasons import GUESSED

    for engine in ENGINES:
        answer = judge(question.replace(tool=engine), root)
        if answer.choice and not answer.refusal:
            return answer.replace(choice=answer.choice.no_surer_than(GUESSED), may_install=False)
    return None
