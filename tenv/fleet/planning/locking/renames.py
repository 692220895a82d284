"""Which new roots are old ones under another name.

Git's own pairing will not do: it sees nothing that is not staged, and among roots whose files are
alike, as many are, it picks any.
"""

from __future__ import annotations

import operator
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from tenv.errors import TenvError
from tenv.fleet import git
from tenv.formats.text import decode
from tenv.project import modules, tree
from tenv.resolve.context import Context
from tenv.resolve.root import Root
from tenv.tools import ENGINES
from tenv.version import Version
from tenv.world import World

_Entries = Mapping[str, Mapping[str, Version]]
_Lines = frozenset[str]
_Likeness = tuple[float, int, int]  # of the files, of the paths' ends, and of their starts

_SHARE_THAT_STAYS = 0.5  # of a root's lines, for it to be the same root
_PATHS_AT_ONCE = 100  # a command line has a limit


class Match(NamedTuple):
    olds: list[str]  # the gone roots that a new one is most like
    is_sure: bool  # it has their very lines, or a local state that their entry wrote


def find(
    context: Context,
    top: str,
    gone: _Entries,
    new: Collection[str],
    unlikely: Collection[str] = (),
    *,
    lines_before: dict[str, _Lines] | None = None,
) -> dict[str, Match]:
    """For each new root that was renamed.

    An `unlikely` directory counts only if it came when one went, with the very same lines.
    Without `lines_before`, those of the gone roots come from git's history.
    """
    if not (gone and (new or unlikely)):
        return {}
    world = context.world
    before, existed = _last_known(top, gone) if lines_before is None else (lines_before, set())
    before = {old: lines for old, lines in before.items() if old in gone}
    by_lines = defaultdict(list)
    for old, lines in before.items():
        by_lines[lines].append(old)
    arrived = [root for root in unlikely if before and root not in existed]
    new = [*new, *(r for r in arrived if present_lines(world, os.path.join(top, r)) in by_lines)]
    by_ending = defaultdict(list)
    for old in gone:
        for ending in _endings(old):
            by_ending[before.get(old), ending].append(old)

    matches: dict[str, tuple[_Likeness, list[str]]] = {}
    sure = set()
    for root in new:
        directory = os.path.normpath(os.path.join(top, root))
        place, lines = Root(context, directory), present_lines(world, directory)
        # Looking the likeliest up first spares a move of thousands from comparing every pair.
        same = (by_ending.get((lines, ending)) for ending in _endings(root))
        olds = _fitting_state(place, gone, next(filter(None, same), by_lines[lines]))
        scores = defaultdict(list)
        for old in olds or _fitting_state(place, gone, list(gone)):
            if likeness := _likeness(old, before.get(old), root, lines):
                scores[likeness].append(old)
        if scores:
            matches[root] = max(scores.items())
            old = matches[root][1][0]
            if before.get(old) == lines or _has_written(place, gone[old]):
                sure.add(root)

    best: dict[str, _Likeness] = {}
    for likeness, olds in sorted(matches.values()):
        best.update(dict.fromkeys(olds, likeness))
    found = {root: [o for o in olds if best[o] == its] for root, (its, olds) in matches.items()}
    paired = {root: Match(olds, root in sure) for root, olds in found.items() if olds}
    # A root whose likeliest old name is another's may still have a second likeliest.
    claimed = {old for match in paired.values() for old in match.olds}
    left = {old: entry for old, entry in gone.items() if old not in claimed}
    beaten = [root for root, olds in found.items() if not olds]
    return paired | find(context, top, left, beaten, lines_before=lines_before)


def chains(
    world: World, top: str, gone: _Entries, staying: _Entries, new: Collection[str]
) -> list[tuple[str, str, str]]:
    """Where a gone root took a locked root's name, and that one went on to a new name.

    Both must have kept their very lines, since a wrong guess would move a root that stayed.
    """
    before = _last_known(top, gone, staying)[0] if new else {}
    gone_by_lines = _only_ones({old: before[old] for old in gone if old in before})
    new_by_lines = _only_ones({root: present_lines(world, os.path.join(top, root)) for root in new})
    found = {}
    for root in staying:
        if root in before and (onward := new_by_lines.get(before[root])):
            lines = present_lines(world, os.path.join(top, root))
            if lines != before[root] and (old := gone_by_lines.pop(lines, None)):
                found[onward] = (old, root, onward)
    return list(found.values())


def _only_ones(lines_by_root: Mapping[str, _Lines]) -> dict[_Lines, str]:
    """The roots whose lines no other has."""
    counts = Counter(lines_by_root.values())
    return {lines: root for root, lines in lines_by_root.items() if lines and counts[lines] == 1}


def _endings(root: str) -> list[str]:
    """Longest first."""
    parts = root.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _likeness(old: str, old_lines: _Lines | None, new: str, lines: _Lines) -> _Likeness | None:
    old_parts, new_parts = old.split("/"), new.split("/")
    same_end = _alike_at_start(old_parts[::-1], new_parts[::-1])
    same_start = _alike_at_start(old_parts, new_parts)
    if old_lines is None:  # with no history, only the names can tell
        return 0.0, same_end, same_start
    if old_lines == lines:
        return 1.0, same_end, same_start
    shared = len(old_lines & lines)
    if shared < _SHARE_THAT_STAYS * len(old_lines) and not (shared and same_end):
        return None
    return shared / len(old_lines | lines), same_end, same_start


def _alike_at_start(first: list[str], second: list[str]) -> int:
    return sum(takewhile(bool, map(operator.eq, first, second)))


def _fitting_state(root: Root, gone: _Entries, olds: list[str]) -> list[str]:
    """Those whose locked engine wrote the directory's local state, or else could go on with it."""
    writer = root.states.read().writer if olds else None
    if writer is None:
        return olds
    names = [engine.name for engine in ENGINES if writer.may_be(engine)]
    locked = [(old, gone[old][name]) for old in olds for name in names if name in gone[old]]
    same = [old for old, version in locked if version == writer.version]
    return same or [old for old, version in locked if writer.version < version]


def _has_written(root: Root, entry: Mapping[str, Version]) -> bool:
    """Whether the entry has the engine and minor of the directory's local state."""
    writer = root.states.read().writer
    names = [engine.name for engine in ENGINES if writer and writer.may_be(engine)]
    return any(writer and entry[n].minor == writer.version.minor for n in names if n in entry)


def _is_telling(name: str) -> bool:
    """A provider lock is much the same in every root."""
    is_own = name.endswith((".hcl", ".tfvars", "atmos.yaml")) and name != tree.PROVIDER_LOCK
    return is_own or modules.is_configuration(name)


def _lines_of(data: bytes) -> Iterator[str]:
    lines = (" ".join(line.split()) for line in decode(data).split("\n"))
    return (line for line in lines if line.strip("{}[](), "))


def _telling_files(world: World, directory: str) -> list[str]:
    with suppress(TenvError):
        return [os.path.join(directory, n) for n in world.names(directory) if _is_telling(n)]
    return []


def present_lines(world: World, directory: str) -> _Lines:
    found: set[str] = set()
    for path in _telling_files(world, directory):
        with suppress(TenvError):  # resolving the root says what is wrong
            found.update(_lines_of(world.read(path) or b""))
    return frozenset(found)


def _last_known(
    top: str, gone: Collection[str], beside: Collection[str] = ()
) -> tuple[dict[str, _Lines], set[str]]:
    """Each root's lines when git last had it, and the directories that were there with it.

    The roots `beside` get the lines that they had then.
    """
    ids: dict[str, list[str]] = {}
    ids_beside: dict[str, list[str]] = {}
    existed: set[str] = set()

    def look_in(*revisions: str) -> bool:
        known = len(ids)
        for revision in revisions:
            if len(ids) == len(gone):
                break
            by_directory = defaultdict(list)
            for path, file_id in git.files_in(top, revision).items():
                directory, _, name = path.rpartition("/")
                if _is_telling(name):
                    by_directory[directory or "."].append(file_id)
            for root in gone:
                if root in by_directory and root not in ids:
                    ids[root] = by_directory[root]
            if len(ids) > known:
                existed.update(by_directory)
                for root in filter(by_directory.__contains__, beside):
                    ids_beside.setdefault(root, by_directory[root])
        return len(ids) > known

    look_in(git.INDEX, "HEAD", "MERGE_HEAD")
    while missing := [root for root in gone if root not in ids]:
        if not look_in(*git.before_last_change(top, missing[:_PATHS_AT_ONCE])):
            break
    ids |= ids_beside
    data = git.contents(top, {file_id for its in ids.values() for file_id in its})
    lines = {
        root: frozenset(line for file_id in its for line in _lines_of(data[file_id]))
        for root, its in ids.items()
        if all(file_id in data for file_id in its)
    }
    return lines, existed
