"""What the commands of a shell script do with the tools."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from tenv.tools import ATMOS, TERRAGRUNT, TERRAMATE, TOOLS, Tool

_PROGRAMS = {tool.name: tool for tool in TOOLS}
_START = r"(?:^|[\s(`/]|gitlab-)"
_RUNS = re.compile(
    rf"{_START}({'|'.join(_PROGRAMS)})"
    r"(?:\s+-\S+)*\s+(init|validate|plan|apply|destroy|import|output|show|state|workspace|test|"
    r"providers|run|run-all|stack|script|terraform|deploy|fmt|version)\b"
)
_NEEDS_NO_ROOT = ("fmt", "version")
# Each group is named after the program that it matches. An engine may be an image, with a tag.
_APPLIES = re.compile(
    rf"{_START}(?:"
    r"(?:(?P<terraform>terraform)|(?:open)?(?P<tofu>tofu))(?::\S+)?(?:\s+-\S+)*|"
    r"(?P<terragrunt>terragrunt)(?:\s+(?!plan\b)\S+)*?|"
    r"(?P<terramate>terramate)\s(?:.*\s)?script\s+run(?:\s+\S+)*?|"
    r"(?P<atmos>atmos)\s+terraform"
    r")\s+(?:apply|deploy|destroy)(?:-all)?(?![\w./-])"
)
_MAY_APPLY = re.compile(
    r"(?<!kubectl )(?<!git )(?<![a-z])apply(?![a-z])|"
    r"\b(?:make|just|task|atmos|terramate) .*deploy|deploy\S*\.sh"
)
_CHANGES_DIRECTORY = re.compile(
    r"(?:\b(cd|pushd)\s|-chdir[= ]|-working-dir[= ]|\s-C\s)\s*[\"']?([^\s\"';&|)]+)"
)
_GOES_BACK = re.compile(r"\bpopd\b|\bcd -(?!\S)|^[^(]*\)\s*$")
_RUNS_ALL = re.compile(r"-all\b|\bstack run\b")
_PICKS_ROOTS = re.compile(r"\s--\S*(?:clude|filter|tags|status|no-recursive|config)|\s\$\?")
_BRANCHES = re.compile(r"(?:^|[;&|({]|\bdo\s)\s*(?:if|case|test|\[\[?)\s")
_RUNS_ELSEWHERE = re.compile(r"\b(?:docker|podman|ssh|nix|devbox|mise (?:exec|x)|kubectl exec)\s")
_ONLY_TEXT = re.compile(r"(?:^|\s)#.*|\b(?:echo|printf) (?:\"[^\"]*\"|'[^']*'|[^;&|])*")
# Words in quotes are a message, unless they are handed to a shell.
_QUOTED = re.compile(r"((?:-l?c|--run|--command|eval)\s+)?(\"[^\"]*\"|'[^']*')")
_CLOSED = re.compile(r"\\.|\"(?:[^\"\\]|\\.)*\"|'[^']*'|(?:^|\s)#.*")
_SEPARATOR = re.compile(r"[;&|]+")


class Command(NamedTuple):
    text: str
    runs: list[tuple[Tool, bool]]  # each tool, and whether it needs a root
    applies_with: Tool | None  # also where it destroys
    destroys: bool
    may_apply: bool  # it has the word, or looks like a wrapper that deploys
    directory: str
    stays_there: bool
    goes_back: bool  # to the directory that it came from
    orchestrator: Tool | None  # the one that runs it in each of its roots below the directory
    picks_roots: bool  # by an argument, so that the directory does not tell which


def without_text(line: str) -> str:
    """With no comment, and nothing that is only printed."""
    return _ONLY_TEXT.sub(" ", line).rstrip()


def obscures_the_rest(line: str) -> bool:
    """What follows may not run: the line branches, or opens a string that it does not close."""
    bare = _CLOSED.sub("", line)
    return bool(_BRANCHES.search(bare)) or '"' in bare or "'" in bare


def runs_elsewhere(code: str) -> bool:
    """In a container or the like, which has its own tools and directories."""
    return bool(_RUNS_ELSEWHERE.search(code))


@lru_cache(maxsize=4096)
def in_line(code: str) -> list[Command]:
    return [_command(text) for text in _SEPARATOR.split(_QUOTED.sub(_unquoted, code)) if text]


def _unquoted(match: re.Match[str]) -> str:
    words = match[2][1:-1]
    if match[1]:
        return match[1] + words
    return words if " " not in words or words.startswith("$(") else "''"


def _command(text: str) -> Command:
    applying, move = _APPLIES.search(text), _CHANGES_DIRECTORY.search(text)
    applier = _PROGRAMS[applying.lastgroup or ""] if applying else None
    runs = [(_PROGRAMS[name], verb not in _NEEDS_NO_ROOT) for name, verb in _RUNS.findall(text)]
    destroys = bool(applier and re.search(r"[\s-]destroy\b", text))
    is_wrapped = not applier and (not runs or any(not tool.is_engine for tool, _ in runs))
    orchestrator = TERRAGRUNT if applier is TERRAGRUNT and _RUNS_ALL.search(text) else None
    orchestrator = TERRAMATE if re.search(r"\bterramate\s", text) else orchestrator
    return Command(
        text,
        runs or ([(applier, True)] if applier else []),
        applier,
        destroys,
        may_apply=bool(_MAY_APPLY.search(text) if is_wrapped else applier and not destroys),
        directory=move[2] if move else "",
        stays_there=bool(move and move[1]),
        goes_back=bool(_GOES_BACK.search(text)),
        orchestrator=orchestrator,
        picks_roots=applier is ATMOS or bool(orchestrator and _PICKS_ROOTS.search(text)),
    )
