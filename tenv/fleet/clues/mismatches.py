"""Where CI or Atlantis goes on running another version than the lock's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

from tenv.fleet.clues.clue import Clue, Ranking, Role, Tier
from tenv.fleet.clues.evidence import Evidence
from tenv.tools import Tool
from tenv.version import Version


def warn(evidence: Evidence, locked: Mapping[str, Mapping[Tool, Version]]) -> None:
    """`locked` is by directory."""
    for tool in dict.fromkeys(tool for tools in locked.values() for tool in tools):
        versions = {root: tools[tool] for root, tools in locked.items() if tool in tools}
        for warning in _warnings(evidence, tool, versions):
            evidence.notes.warn(warning)


def _warnings(evidence: Evidence, tool: Tool, locked: Mapping[str, Version]) -> Iterator[str]:
    for clues, next_step in (
        (evidence.of_atlantis, "change one of them, or `tenv check` will fail"),
        (evidence.of_ci, "have CI run `tenv sync --locked`"),
    ):
        # A linter that takes the newest touches no state.
        asking = [c for c in clues if c.tool is tool and c.request]
        asking = [c for c in asking if c.role is not Role.OTHER or not c.floats]
        for clue, roots in _differing(Ranking(asking, evidence.project.top), locked):
            installed = f"the newest {tool}" if clue.floats else f"{tool} {clue.request}"
            more = f" ({len(roots)} roots differ)" if len(roots) > 1 else ""
            name = evidence.project.name_of(roots[0])
            advice = "change one of them" if clue.is_of_project else next_step
            yield (
                f"{evidence.place(clue.origin)} goes on installing {installed}, but "
                f"{name} is locked to {locked[roots[0]]}{more}; {advice}"
            )


def _differing(ranking: Ranking, locked: Mapping[str, Version]) -> list[tuple[Clue, list[str]]]:
    """One clue for each line, with the roots that it serves and does not fit."""
    served: dict[Tier, dict[Version, list[str]]] = defaultdict(lambda: defaultdict(list))
    for root, version in locked.items():
        # A job that names the root takes the place of a more general one of its kind.
        closest: dict[bool, str] = {}
        for tier in ranking.over(root):
            if closest.setdefault(tier.role is Role.OTHER, tier.place) == tier.place:
                served[tier][version].append(root)
    found: dict[tuple[str, int], tuple[Clue, set[str]]] = {}
    for tier, by_version in served.items():
        for clue in tier.clues:
            assert clue.request
            for version, roots in by_version.items():
                if clue.floats or not clue.request.filter([version]):
                    key = (clue.origin.name, clue.origin.line)
                    found.setdefault(key, (clue, set()))[1].update(roots)
    return [(found[key][0], sorted(found[key][1])) for key in sorted(found)]
