"""Keeping `atlantis.yaml` in step with the roots that move."""

from __future__ import annotations

import os
import re
from collections import defaultdict

from tenv.fleet.edits.pending import Edits
from tenv.fleet.notes import Notes
from tenv.fleet.planning.step import Step
from tenv.fleet.project import Project
from tenv.formats import yaml_nodes as yaml
from tenv.project.atlantis import FILE_NAMES, roots_of
from tenv.project.editing import Saved
from tenv.tools import find_engine

_VERSION, _DISTRIBUTION = "terraform_version", "terraform_distribution"

_Splice = tuple[int, int, str]  # a span of the text, and what takes its place


def stage(project: Project, edits: Edits, steps: list[Step], notes: Notes) -> None:
    by_directory = defaultdict(list)
    for step in steps:
        if step.tool.is_engine:
            by_directory[step.start.directory].append(step)
    if not by_directory:
        return
    for path in filter(os.path.exists, (os.path.join(project.top, name) for name in FILE_NAMES)):
        saved = Saved(path, edits.read(path))
        # Bytes of another encoding become one `?` each, so that positions hold.
        document = yaml.parse(saved.text.encode(errors="replace").decode(), path)
        entries = list(dict.fromkeys(yaml.items(yaml.at(document, "projects"))))
        wanted = {entry: _wanted(project, entry, path, by_directory, notes) for entry in entries}
        splices = [s for key in (_VERSION, _DISTRIBUTION) for s in _splices(saved, key, wanted)]
        pieces, position = [], 0
        for start, end, text in sorted(splices):
            pieces += [saved.text[position:start], text]
            position = end
        edits.write(path, saved.encoded("".join(pieces) + saved.text[position:]))


def _wanted(
    project: Project, entry: yaml.Node, path: str, by_directory: dict[str, list[Step]], notes: Notes
) -> dict[str, str]:
    """The entry's new values."""
    engine = find_engine(yaml.text_of(yaml.at(entry, _DISTRIBUTION)))
    old = yaml.text_of(yaml.at(entry, _VERSION))
    found = []
    for root in roots_of(path, yaml.text_of(yaml.at(entry, "dir")), project.roots):
        values = {}
        for step in by_directory.get(root, ()):
            if step.changes_engine:
                values[_DISTRIBUTION] = step.tool.title.lower()
            # Atlantis would apply a guess unchecked, unless it only follows from Atlantis's own.
            is_guess = step.guessed and old.removeprefix("v") != str(step.start.current)
            if is_guess and not step.changes_engine:
                continue
            if old and engine in (None, step.start.tool, step.tool):
                values[_VERSION] = f"v{step.version}" if old.startswith("v") else str(step.version)
        found.append(values)
    if any(values != found[0] for values in found):
        notes.warn(
            f"{yaml.origin_of(entry, path)} stays as it is, since its roots now differ; "
            "give each an entry of its own"
        )
        return {}
    return found[0] if found else {}


def _splices(saved: Saved, key: str, wanted: dict[yaml.Node, dict[str, str]]) -> list[_Splice]:
    """Through an anchor, entries may share a value. Those that come to differ get their own."""
    sharing: dict[yaml.Node | None, dict[yaml.Node, str]] = defaultdict(dict)
    for entry, values in wanted.items():
        node = yaml.at(entry, key)
        sharing[node][entry] = values.get(key, yaml.text_of(node))
    found = []
    for node, texts in sharing.items():
        shared = old = yaml.text_of(node)
        if node and old:
            holders = [text for entry, text in texts.items() if _is_inside(node, entry)]
            if holders or len(set(texts.values())) == 1:
                shared = (holders or list(texts.values()))[0]
                found.append(_in_place(saved, node, shared))
        found += [_own(saved, entry, key, text) for entry, text in texts.items() if text != shared]
    return found


def _is_inside(node: yaml.Node, entry: yaml.Node) -> bool:
    return entry.start <= node.start < entry.end


def _in_place(saved: Saved, node: yaml.Node, text: str) -> _Splice:
    """A node's span takes in its anchor and quotes, which stay."""
    old, start, end = yaml.text_of(node), node.start, node.end
    found = saved.text.rfind(old, start, end)
    return (found, found + len(old), text) if found >= 0 else (start, end, text)


def _own(saved: Saved, entry: yaml.Node, key: str, text: str) -> _Splice:
    names = [name for name, _ in yaml.pairs(entry)]
    for name in names:
        if name.scalar == key:  # its value is an alias, or empty
            value = re.compile(r" *:( *[^\s,}#]+)?").match(saved.text, name.end)
            assert value
            return value.start(), value.end(), f": {text}"
    # Before the second key, since the first shares its line with the list's dash.
    before = names[:2][-1]
    gap = ", " if entry.style == "flow" else saved.line_end + " " * before.column
    return before.start, before.start, f"{key}: {text}{gap}"
