"""The versions that CI files name: which are out of step, and which of those can be rewritten."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from tenv.fleet.clues.clue import Clue, Role, RootsByPlace
from tenv.fleet.clues.evidence import Evidence
from tenv.fleet.clues.text import spellings
from tenv.fleet.edits.pending import Edits
from tenv.fleet.planning.inventory import RootVersion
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
    """One that is out of step. It has either a new version or an obstacle."""

    origin: Origin
    tool: Tool
    named: spellings.Wanted
    new: Version | None = None
    obstacle: str = ""


def lines(change: Change, evidence: Evidence) -> list[Line]:
    alike: dict[tuple[str, int, str], list[Clue]] = defaultdict(list)
    pins = {pin.origin.name for step in change.steps for pin in step.start.pins}
    for clue in evidence.of_ci:
        if clue.request and clue.origin.name not in pins:  # a job that reads a pin follows it
            alike[clue.origin.name, clue.origin.line, str(clue.request)].append(clue)
    if not alike:
        return []
    served, found = _Served(change, evidence.of_ci), []
    for _, clues in sorted(alike.items()):
        first = next(filter(served.is_out_of_step, clues), None)
        if first and first.request:
            line, new = Line(first.origin, first.tool, first.request), served.common_version(clues)
            if isinstance(new, str):
                found.append(replace(line, obstacle=new))
            elif obstacle := _obstacle(evidence, line):
                found.append(replace(line, obstacle=obstacle))
            else:
                found.append(replace(line, new=new))
    return found


def stage(edits: Edits, found: list[Line]) -> None:
    for line in filter(lambda line: line.new, found):
        saved = Saved(line.origin.name, edits.read(line.origin.name))
        text = saved.text
        for each in reversed(_literals(saved, line)):
            text = text[: each.start(2)] + str(line.new) + text[each.end(2) :]
        edits.write(line.origin.name, saved.encoded(text))


def _fits(clue: Clue, version: Version | None) -> bool:
    return bool(clue.request and version and clue.request.filter([version]))


class _Served:
    """The roots that a job serves, and where each of them ends."""

    def __init__(self, change: Change, clues: list[Clue]) -> None:
        self._steps = {step.start: step for step in change.steps}
        self._chosen = set(change.chosen)
        self._uses: dict[str, list[RootVersion]] = defaultdict(list)
        for each in change.inventory.everyone:
            self._uses[each.directory].append(each)
        self._roots = RootsByPlace(self._uses)
        applied = self._roots.at({p for c in clues if c.role is Role.APPLIES for p in c.places})
        self._with_no_job = sorted(self._uses.keys() - applied)

    def _end(self, each: RootVersion) -> tuple[Tool, Version | None]:
        step = self._steps.get(each)
        return (step.tool, step.version) if step else (each.tool, each.running)

    def _by(self, clue: Clue) -> Iterator[RootVersion]:
        for directory in self._roots.at(clue.places - clue.superseded):
            for each in self._uses[directory]:
                if clue.tool in (each.tool, self._end(each)[0]):
                    yield each

    def _perhaps_by(self, clue: Clue) -> Iterator[RootVersion]:
        """Those that run its version, and that no job is known to apply."""
        for directory in self._with_no_job if clue.is_open_ended else ():
            for each in self._uses[directory]:
                if each.tool is clue.tool and _fits(clue, each.running):
                    yield each

    def is_out_of_step(self, clue: Clue) -> bool:
        """It names the version that a root leaves, or it applies one with another than its own."""
        for each in self._by(clue):
            tool, version = self._end(each)
            if version is None or (tool is clue.tool and _fits(clue, version)):
                continue
            if self._is_left(clue, each):
                return True
            if clue.role is Role.APPLIES and clue.tool is tool and each in self._chosen:
                return True
        return False

    def _is_left(self, clue: Clue, each: RootVersion) -> bool:
        return each in self._steps and clue.tool is each.tool and _fits(clue, each.running)

    def common_version(self, clues: list[Clue]) -> Version | str:
        """Or else why there is none."""
        ends: dict[Version, RootVersion] = {}
        for clue in clues:
            for each in (*self._by(clue), *self._perhaps_by(clue)):
                tool, version = self._end(each)
                if tool is not clue.tool:
                    return f"{each.root} moves to {tool}, which another action or image installs"
                if version is None:
                    return f"it also serves {each.root}, which has no one version"
                if not (self._is_left(clue, each) or _fits(clue, version)):
                    step, named = self._steps.get(each), clue.request and clue.request.exact
                    if step.guessed if step else each.mark:
                        return f"the entry of {each.root} is only a guess"
                    if named and version < named:
                        return f"{each.root} is on {version}, so that would be a downgrade"
                ends.setdefault(version, each)
        first, *others = sorted(ends)
        if others:
            both = (f"{ends[each].root} is on {each}" for each in (first, others[-1]))
            return f"it may serve several roots, and {' while '.join(both)}"
        return first


def _obstacle(evidence: Evidence, line: Line) -> str:
    project, origin, old = evidence.project, line.origin, line.named.exact
    if old is None:
        return "it names no exact version"
    if not tree.is_within(project.context.world.real_path(origin.name), project.top):
        return "its file is outside this project"
    if project.sight.hidden:
        return f"{min(project.sight.hidden)} is out of sight, and may share it"
    saved = Saved(origin.name, project.context.world.read(origin.name))
    if _CHECKSUM.search(saved.text) or re.search(rf"{re.escape(str(old))}\S*@sha256:", saved.text):
        return "its file holds a checksum or digest, which may be that version's"
    if origin.name.endswith((".yml", ".yaml")) and any(
        each.line == origin.line and yaml.text_of(each).lstrip("v") == str(old)
        for each in _in_lists(evidence.files.document(origin.name))
    ):
        return "it is one of several in a list"
    found = _literals(saved, line)
    between = (saved.text[a.end() : b.start()] for a, b in pairwise(found))
    start = saved.text[: found[0].start()].rpartition("\n")[2] if found else ""
    if found[1:] and not all(map(spellings.may_name_a_tool, (start, *between))):
        return "something else on that line has the same number"
    return "" if found else "it is not written out on that line"


def _in_lists(document: yaml.Node | None) -> Iterator[yaml.Node]:
    """Such as a matrix, whose other lines may name its values."""
    waiting, seen = [document], set()
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            items = yaml.items(node)
            yield from items if len(items) > 1 else ()
            waiting += [*items, *yaml.members(node).values()]


def _literals(saved: Saved, line: Line) -> list[re.Match[str]]:
    """The second group of each is the number. A comment is left out, as is an action's version."""
    number = rf"(?<![\d.]){re.escape(str(line.named.exact))}(?![\d.]?\d)"
    found = [
        each for each in saved.matches(rf"\s#.*|(@v?)?({number})", line.origin.line) if each[2]
    ]
    return [each for each in found if not each[1]] or found
