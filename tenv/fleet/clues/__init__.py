"""Clues to what a repository runs today: state, Atlantis, CI and neighbouring roots.

They feed `lock`, and never a shim's choice. The readers run nothing.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping

from tenv.fleet.clues import mismatches
from tenv.fleet.clues.clue import Ranking
from tenv.fleet.clues.engines import EngineFinder
from tenv.fleet.clues.evidence import Evidence, Found, Published
from tenv.fleet.clues.versions import Fits, VersionFinder
from tenv.fleet.roots.finding import Tree
from tenv.formats.text import Origin
from tenv.project.state.writers import Reading
from tenv.resolve.context import Context
from tenv.tools import Tool
from tenv.version import Version

__all__ = ["Clues", "Found"]


class Clues:
    def __init__(
        self,
        context: Context,
        scanned: Tree,
        roots: list[str],
        published: Published = lambda _: (),
        states: Mapping[str, Reading] | None = None,
    ) -> None:
        """`published` lists a tool's releases. Only `places` can do without it."""
        self._evidence = Evidence(context, scanned, roots, published, states or {})

    def engines(
        self, undecided: list[str], known: Mapping[str, Tool], fallback: Tool | None = None
    ) -> dict[str, Found]:
        """Those that can be settled. `fallback` is for the roots with no clue of their own."""
        return EngineFinder(self._evidence, known).settle(undecided, fallback)

    def versions(
        self, tool: Tool, wanted: Mapping[str, Fits], known: Mapping[str, Version]
    ) -> dict[str, Found]:
        """For the `wanted` roots that have a clue which fits. The `known` ones are neighbours."""
        return VersionFinder(self._evidence, tool).choose(wanted, known) if wanted else {}

    def places(
        self, tool: Tool, version: Version, roots: Collection[str] | None = None
    ) -> list[Origin]:
        """Where CI's files name that very version, in jobs that serve one of the roots."""
        evidence = self._evidence
        clues = [
            clue
            for clue in evidence.of_ci
            if clue.tool is tool and clue.request and clue.request.exact == version
        ]
        if roots is not None:
            ranking = Ranking(clues, evidence.scanned.top)
            tiers = {tier for root in roots for tier in ranking.over(root)}
            clues = [clue for tier in tiers for clue in tier.clues]
        return [Origin(*each) for each in sorted({(c.origin.name, c.origin.line) for c in clues})]

    def warn_against_state(self, root: str, tool: Tool, version: Version) -> None:
        reading = self._evidence.states.get(root)
        writer = reading.writer if reading and tool.is_engine else None
        if writer and (writer.version != version or writer.engine not in (tool, None)):
            self._evidence.warn_once(
                f"--to gives {self._evidence.name(root)} {tool} {version}, but its state was "
                f"written by {writer}; back the state up before the next apply"
            )

    def warn_of_ci(self, locked: Mapping[str, Mapping[Tool, Version]]) -> None:
        """Of each place where CI goes on installing another version than the lock's."""
        for tool in dict.fromkeys(tool for tools in locked.values() for tool in tools):
            versions = {root: tools[tool] for root, tools in locked.items() if tool in tools}
            for warning in mismatches.warnings(self._evidence, tool, versions):
                self._evidence.warn_once(warning)
