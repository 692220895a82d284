"""The versions that CI files name: which are out of step, and which of those can be rewritten."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tenv.fleet.clues.clue import Clue, Role, RootsByPlace
from tenv.fleet.clues.evidence import Evidence
from tenv.fleet.edits.pending import Edits
from tenv.fleet.planning.inventory import Inventory, RootVersion
from tenv.fleet.planning.rewriting.change import Change
from tenv.formats import yaml_nodes as yaml
from tenv.formats.text import Origin
from tenv.project import tree
from tenv.project.editing import Saved
from tenv.tools import Tool
from tenv.version import Version

_CHECKSUM = re.compile(r"(?<!@sha256:)\b[0-9a-fA-F]{64}\b")


@dataclass(frozen=True)
class Line:
    origin: Origin
    tool: Tool
    old: Version
    obstacle: str  # empty where it can be rewritten


def stage(change: Change, evidence: Evidence, edits: Edits | None) -> list[Line]:
    """Returns the lines that stay out of step. With no `edits`, that is all of them."""
    alike: dict[tuple[str, int, Version], list[Clue]] = defaultdict(list)
    for clue in evidence.of_ci:
        if clue.request and (version := clue.request.exact):
            alike[clue.origin.name, clue.origin.line, version].append(clue)
    served = _Served(change)
    left = []
    for (_, _, old), clues in sorted(alike.items()):
        behind = [each for each in clues if served.is_behind(each, old)]
        if not behind:
            continue
        clue, new = behind[0], served.common_version(clues)
        obstacle = new if isinstance(new, str) else _obstacle(evidence, change.inventory, clue, old)
        if edits and not obstacle and isinstance(new, Version):
            obstacle = _rewrite(edits, clue.origin, old, new)
        if obstacle or not edits:
            left.append(Line(clue.origin, clue.tool, old, obstacle))
    return left


class _Served:
    """The roots that a job serves, and where each of them ends."""

    def __init__(self, change: Change) -> None:
        self._steps = {step.start: step for step in change.steps}
        self._chosen = set(change.chosen)
        self._uses: dict[str, list[RootVersion]] = defaultdict(list)
        for each in change.inventory.everyone:
            self._uses[each.directory].append(each)
        self._roots = RootsByPlace(self._uses)

    def _end(self, each: RootVersion) -> tuple[Tool, Version | None]:
        step = self._steps.get(each)
        return (step.tool, step.version) if step else (each.tool, each.running)

    def _by(self, clue: Clue) -> Iterator[RootVersion]:
        for directory in self._roots.at(clue.places):
            for each in self._uses[directory]:
                if clue.tool in (each.tool, self._end(each)[0]):
                    yield each

    def is_behind(self, clue: Clue, named: Version) -> bool:
        """It names the version that a root leaves, or it applies one with an older version."""
        for each in self._by(clue):
            tool, version = self._end(each)
            if each in self._steps and (clue.tool, named) == (each.tool, each.running):
                return True
            is_sure = not (self._steps[each].guessed if each in self._steps else each.mark)
            is_applied = clue.role is Role.APPLIES and clue.tool is tool and each in self._chosen
            if is_sure and is_applied and version and named < version:
                return True
        return False

    def common_version(self, clues: list[Clue]) -> Version | str:
        """Or else why there is none."""
        ends: dict[Version | None, RootVersion] = {}
        for clue in clues:
            for each in self._by(clue):
                tool, version = self._end(each)
                if tool is not clue.tool:
                    return f"{each.root} moves to {tool}, which another action or image installs"
                ends.setdefault(version, each)
        if None in ends:
            return f"it also serves {ends[None].root}, which has no one version"
        first, *others = sorted(filter(None, ends))
        if others:
            both = (f"{ends[each].root} is on {each}" for each in (first, others[-1]))
            return f"it serves several roots, and {' while '.join(both)}"
        return first


def _obstacle(evidence: Evidence, inventory: Inventory, clue: Clue, old: Version) -> str:
    project, origin = inventory.project, clue.origin
    if not tree.is_within(project.context.world.real_path(origin.name), project.top):
        return "its file is outside this project"
    if project.sight.hidden:
        return f"{min(project.sight.hidden)} is out of sight, and may share it"
    text = evidence.files.text(origin.name)
    if _CHECKSUM.search(text) or re.search(rf"{re.escape(str(old))}\S*@sha256:", text):
        return "its file holds a checksum or digest, which may be that version's"
    if origin.name.endswith((".yml", ".yaml")) and any(
        each.start_mark.line + 1 == origin.line and yaml.text_of(each).lstrip("v") == str(old)
        for each in _in_lists(evidence.files.document(origin.name))
    ):
        return "it is one of several in a list"
    return ""


def _in_lists(document: yaml.Node | None) -> Iterator[yaml.Node]:
    """Such as a matrix, whose other lines may name its values."""
    waiting, seen = [document], set()
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            items = yaml.items(node)
            yield from items if len(items) > 1 else ()
            waiting += [*items, *yaml.members(node).values()]


def _rewrite(edits: Edits, origin: Origin, old: Version, new: Version) -> str:
    """Returns the obstacle, if there is one."""
    saved = Saved(origin.name, edits.read(origin.name))
    number = rf"(?<![\d.]){re.escape(str(old))}(?![\d.]?\d)"
    found = [each for each in saved.matches(rf"\s#.*|(@v?)?({number})", origin.line) if each[2]]
    found = [each for each in found if not each[1]] or found  # and not an action's own version
    text = saved.text
    for each in reversed(found):
        text = text[: each.start(2)] + str(new) + text[each.end(2) :]
    edits.write(origin.name, saved.encoded(text))
    return "" if found else "it is not written out on that line"
