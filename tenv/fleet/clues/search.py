"""One bounded search of the files that no reader understands. What it finds is a guess."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Collection, Iterator

from tenv import limits
from tenv.fleet.clues.clue import Clue, Role
from tenv.fleet.clues.files import Files
from tenv.fleet.clues.text import mentions, spellings
from tenv.fleet.notes import Notes
from tenv.formats.text import Origin, as_utf8, decode
from tenv.project import tree
from tenv.tools import OPENTOFU, TERRAFORM

# Prose, and other people's code.
_FOLDERS_LEFT_OUT = re.compile(
    r"(?:^|/)(?:docs?|documentation|adrs?|issue_template|\.?changes(?:ets?)?|\.changelog|"
    r"vendor(?:ed)?|third[-_]?party|node_modules|site-packages|\.?venv|\.external_modules|"
    r"(?:test[-_]?)?fixtures?|test[-_]?data|__snapshots__)(?:/|$)",
    re.IGNORECASE,
)
_SAMPLES = re.compile(r"(?:^|/)(?:tests?|examples?|samples?)(?:/|$)", re.IGNORECASE)
# Prose, what programs write, what is never text, and what speaks only of the roots that it lists.
_FILES_LEFT_OUT = re.compile(
    r"^(?:readme|change(?:s|log)|history|news|licen[cs]e|notice|contributing)(?:\.\w+)?$|"
    r"\.(?:md[cx]?|markdown|rst|adoc|txt|org|tex|html?|ipynb|csv|svg|po|"
    r"log|out|patch|diff|lock|sum|map|snap|golden|sarif|(?:min|test|spec)\.\w+|"
    r"png|jpe?g|gif|ico|pdf|zip|gz|jar|woff2?)$|"
    r"^atlantis\.ya?ml$|\.tfstate|\.lock\.hcl$|-lock\.\w+$|\.tftest\.|_test\.\w+$",
    re.IGNORECASE,
)
_VERSION_FILE = re.compile(r"versions?\.txt$", re.IGNORECASE)
# A state or a plan, under whatever name, tells of its writer and not of today's runner.
_WRITTEN_BY_AN_ENGINE = re.compile(rb'"(?:lineage|format_version)"\s*:')


def read(files: Files, understood: Collection[str], notes: Notes) -> list[Clue]:
    found: list[Clue] = []
    budget = limits.SEARCHED_BYTES
    paths = (path for path in _candidates(files) if path not in understood)
    for count, path in enumerate(paths):
        if count == limits.SEARCHED_FILES or budget < 0:
            notes.info(f"the search for versions ends at its limit, before {files.name_of(path)}")
            break
        data = _content(path)
        budget -= len(data)
        if mentions.may_have_any(data.lower()) and not _WRITTEN_BY_AN_ENGINE.search(data):
            found += _clues(files, path, mentions.in_text(decode(data)))
    return found


def _candidates(files: Files) -> Iterator[str]:
    """The shallowest first, since a pipeline's files lie near the top."""
    listings = sorted(files.listings(), key=lambda each: (each[0].count(os.sep), each[0]))
    for directory, names in listings:
        if not _is_left_out(files, directory):
            for name in sorted(names):
                if not _FILES_LEFT_OUT.search(name) or _VERSION_FILE.search(name):
                    yield f"{directory}{os.sep}{name}"


def _is_left_out(files: Files, directory: str) -> bool:
    """A sample speaks only for roots that are samples too, such as `envs/test`."""
    name = tree.relative(directory, files.repository)
    if _FOLDERS_LEFT_OUT.search(name):
        return True
    return bool(_SAMPLES.search(name)) and not _SAMPLES.search(
        tree.relative(files.layout.nearest(directory), files.repository)
    )


def _content(path: str) -> bytes:
    """Empty unless it is a plain file of text, within the limit. A link may lead anywhere."""
    try:
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_size > limits.SEARCHED_FILE_BYTES:
            return b""
        with open(path, "rb", buffering=0) as file:
            data = as_utf8(file.read(status.st_size))
    except OSError:
        return b""
    return b"" if b"\0" in data else data


def _clues(files: Files, path: str, found: list[mentions.Mention]) -> Iterator[Clue]:
    places = frozenset([files.layout.nearest(os.path.dirname(path))])
    # After a move to OpenTofu, TF_VERSION often keeps its name.
    of_opentofu = [mention for mention in found if mention.tool is OPENTOFU]
    has_moved = of_opentofu and not any(each.is_by_name for each in of_opentofu)
    for tool, version, line, is_by_name in found:
        is_renamed = tool is TERRAFORM and is_by_name and has_moved
        request, origin = spellings.request_of(version), Origin(path, line)
        yield Clue(OPENTOFU if is_renamed else tool, request, origin, places, Role.OTHER)
