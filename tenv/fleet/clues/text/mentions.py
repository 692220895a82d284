"""What any text, in no known format, says of the tools. Comments and sentences say nothing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from tenv.fleet.clues.text import commands, spellings
from tenv.tools import OPENTOFU, TERRAFORM, TOOLS, Tool

_LONGEST_LINE = 500  # a longer one is data
_LINES_TO_A_DEFAULT = 4

_SPELLINGS = {name for tool in TOOLS for name in (tool.name, tool.title.lower())}
# Those that hold no other. Bytes are searched fastest for plain strings.
_WORDS = [word.encode() for word in _SPELLINGS if not any(w in word for w in _SPELLINGS - {word})]
_SHORT_WORD = re.compile(rb"t[fgm](?:[_-]?ver|env|switch)")
_WORTH_READING = re.compile(rb"\d\.\d|ver(?:sion)?\b|tofu|\b(?:init|plan|apply)\b|:\s*$")

_COMMENT = re.compile(r"(?:^|\s)(?:#|//).*|^\s*(?:;|--\s|::|@?rem\s|\*\s).*", re.IGNORECASE)
_BLOCK_COMMENT = re.compile(
    r'(?<!\S)/\*.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z)|<#.*?(?:#>|\Z)|^[ \t]*""".*?(?:"""|\Z)|'
    r'(?P<code>""".*?(?:"""|\Z))',  # only a string that starts its line is documentation
    re.DOTALL | re.MULTILINE,
)
_SENTENCE = re.compile(r"\W*(\w*(description|message|comment|summary|title|help)|displayName)\b")
_MODULE_SOURCE = re.compile(r"\bsource\"?\s*[=:]\s*\"[^\"]*\"")
_NUMBER = r"[\"']?v?(\d+\.\d+(?:\.\d+(?:-(?:alpha|beta|rc)\.?\d*)?)?)(?:\.x)?(?![.\d]|\w\w)"
_ASSIGNED = r"[\"'\]]?\s*(?:[:?]?=>?|:-?|>|\s)\s*"
_SETTING = re.compile(rf"(?<![\w.-])([\w.-]+){_ASSIGNED}{_NUMBER}")
_CHOICE = re.compile(rf"(?<![\w.-])([\w.-]+){_ASSIGNED}[\"']?([\w/]+)[\"',]*$")
# A name on a line of its own, as of a variable whose value follows.
_HEADING = re.compile(r"\W*(?:(?:variable|name|key)\W+)?([\w.-]+)\W*$")
_DEFAULT = re.compile(rf"\W*(?:default|value|version){_ASSIGNED}{_NUMBER}")
_IMAGE = re.compile(r"[\w./-]+:v?\w[\w.-]*")
# Somebody's action or orb of that name, with a version of its own.
_PACKAGE = re.compile(r"(?<![\w./-])([\w-]+/[\w-]+)@\S+")
_REPOSITORIES = {tool.repository for tool in TOOLS}


class Mention(NamedTuple):
    tool: Tool
    version: str  # empty where it only runs or picks an engine
    line: int
    is_by_name: bool = False  # a setting's name, which may have outlived a move to OpenTofu


def may_have_any(lower: bytes) -> bool:
    """A cheap test of the lines that name a tool, which spares most files the rest."""
    if _SHORT_WORD.search(lower):
        return True
    for word in _WORDS:
        at = lower.find(word)
        while at >= 0:
            start, end = lower.rfind(b"\n", 0, at) + 1, lower.find(b"\n", at)
            end = len(lower) if end < 0 else end
            if _WORTH_READING.search(lower, start, end):
                return True
            at = lower.find(word, end)
    return False


def in_text(text: str) -> list[Mention]:
    lines = _BLOCK_COMMENT.sub(lambda m: m["code"] or "\n" * m[0].count("\n"), text).split("\n")
    has_tensorflow = "tensorflow" in text.lower()
    found: list[Mention] = []
    for index, line in enumerate(lines):
        lower = line.lower()
        if len(line) > _LONGEST_LINE or _SENTENCE.match(line):
            continue
        is_named = any(word in lower for word in _SPELLINGS)
        if is_named or (not has_tensorflow and _SHORT_WORD.search(lower.encode())):
            code = commands.without_text(_COMMENT.sub("", _MODULE_SOURCE.sub("", line)))
            found += _in_line(code, index + 1)
            found += _below_heading(code, lines, index)
    return found


def _in_line(code: str, number: int) -> Iterator[Mention]:
    code = _PACKAGE.sub(lambda match: match[0] if match[1] in _REPOSITORIES else "", code)
    for name, version in _SETTING.findall(code):
        tool = spellings.tool_of_key(name)
        if tool and not _is_in_a_sentence(code, name):
            is_renamed = tool is TERRAFORM and "tofu" in code.lower() and name != tool.name
            yield Mention(OPENTOFU if is_renamed else tool, version, number, is_by_name=True)
    installed = [each for image in _IMAGE.findall(code) for each in _of_image(image)]
    for tool, version in installed or spellings.versions_in(code):
        if not _is_in_a_sentence(code, tool.name):
            yield Mention(tool, version, number)
    for name, value in _CHOICE.findall(code):
        if (engine := spellings.engine_of_setting(name, value)) is OPENTOFU:
            yield Mention(engine, "", number)
    for command in commands.in_line(code):
        for tool, needs_root in command.runs:
            if needs_root and tool in (OPENTOFU, TERRAFORM):
                yield Mention(tool, "", number)


def _of_image(image: str) -> list[tuple[Tool, str]]:
    found = spellings.versions_of_image(image)
    return [(tool, version) for tool, version in found if re.fullmatch(_NUMBER, version)]


def _is_in_a_sentence(code: str, name: str) -> bool:
    """As in "needs Terraform 1.3.0 or later"."""
    spaced = re.search(rf"(\w+)[ ,]+{re.escape(name)} v?\d", code, re.IGNORECASE)
    is_command = spaced and spaced[1].lower() in ("install", "local", "global", "set", "env", "arg")
    return bool(spaced) and not is_command


def _below_heading(code: str, lines: list[str], index: int) -> Iterator[Mention]:
    heading = _HEADING.match(code)
    tool = spellings.tool_of_key(heading[1]) if heading else None
    if tool is None:
        return
    following = enumerate(lines[index + 1 : index + 1 + _LINES_TO_A_DEFAULT], index + 2)
    below = [(number, line[:_LONGEST_LINE]) for number, line in following if line.strip()]
    for number, line in below:
        if _indent(line) <= _indent(lines[index]):
            return
        default = _DEFAULT.match(_COMMENT.sub("", line))
        if default and _indent(line) == _indent(below[0][1]):  # a deeper one is something else's
            yield Mention(tool, default[1], number, is_by_name=True)
            return


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
