"""The plain forms of `list`, `detect` and `which`, which prompts and scripts call often.

Loading click takes longer than all of their work. Any other form goes through it.
"""

from __future__ import annotations

from tenv.cli import reports, session
from tenv.tools import find_tool

_FLAGS = {
    "list": {"-q", "--quiet", "--json", "-d", "--descending"},
    "detect": {"-q", "--quiet", "--json"},
    "which": {"-q", "--quiet", "--json"},
}


def run(arguments: list[str]) -> bool:
    """Returns whether the command was one of these."""
    flags = {each for each in arguments if each.startswith("-")}
    words = [each for each in arguments if each not in flags]
    tool = find_tool(words[0]) if len(words) == 2 else None
    if tool is None or words[1] not in _FLAGS or not flags <= _FLAGS[words[1]]:
        return False
    context = session.start(quiet=bool(flags & {"-q", "--quiet"}))
    as_json = "--json" in flags
    if words[1] == "list":
        reports.list_installed(context, tool, bool(flags & {"-d", "--descending"}), as_json)
    elif words[1] == "which":
        reports.which(context, tool, as_json)
    else:
        reports.detect(context, tool, as_json)
    return True
