"""The version that a root runs today, from the first clue that fits."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import cache

from tenv.fleet.clues import evidence as sources
from tenv.fleet.clues.clue import Clue, Ranking, Tier
from tenv.fleet.clues.evidence import Evidence, Found
from tenv.project import tree
from tenv.tools import Tool
from tenv.version import Version

Fits = Callable[[Version], bool]


class VersionFinder:
    def __init__(self, evidence: Evidence, tool: Tool) -> None:
        self._evidence = evidence
        self._tool = tool
        self._offers_of = cache(self._offers)
        self._rankings = {
            source: Ranking(
                (clue for clue in clues if clue.tool is tool and clue.request), evidence.scanned.top
            )
            for source, clues in (
                (sources.ATLANTIS, evidence.of_atlantis),
                (sources.CI, evidence.of_ci),
            )
        }

    def choose(self, wanted: Mapping[str, Fits], known: Mapping[str, Version]) -> dict[str, Found]:
        found = {}
        for root, fits in wanted.items():
            if each := self._by_state(root, fits) or self._by_files(root, fits):
                found[root] = each
        settled = {root: each.version for root, each in found.items() if each.version}
        neighbours = _Neighbours({**known, **settled})
        for root, fits in wanted.items():
            if root not in found and (version := neighbours.nearest(root, fits)):
                found[root] = self._evidence.found(self._tool, version, sources.NEIGHBOURS)
        return found

    def _by_state(self, root: str, fits: Fits) -> Found | None:
        evidence, tool = self._evidence, self._tool
        reading = evidence.states.get(root)
        writer = reading.writer if reading else None
        if writer is None or not tool.is_engine:
            return None
        if writer.engine in (tool, None) and fits(writer.version) and self._exists(writer.version):
            return evidence.found(tool, writer.version, sources.STATE, writer.origin)
        evidence.warn_once(
            f"the state of {evidence.name(root)} was written by {writer}, which cannot be locked "
            "there, so back it up before the next apply"
        )
        return None

    def _by_files(self, root: str, fits: Fits) -> Found | None:
        for source, ranking in self._rankings.items():
            for tier in ranking.over(root):
                if offer := self._highest(tier, fits):
                    return self._evidence.found(self._tool, offer[0], source, offer[1].origin)
                if tier.applies and any(clue.floats for clue in tier.clues):
                    return None  # the newest is what runs, whatever a linter uses
        return None

    def _highest(self, tier: Tier, fits: Fits) -> tuple[Version, Clue] | None:
        evidence, tool = self._evidence, self._tool
        best = None
        for version, clue in self._offers_of(tier):
            assert clue.request
            if (best and clue.request.filter([best[0]])) or not fits(version):
                continue
            if not self._exists(version):
                place = evidence.place(clue.origin)
                evidence.warn_once(f"{place} names {tool} {version}, but there is no such release")
            elif best is None:
                best = (version, clue)
            else:
                evidence.warn_once(
                    f"{evidence.place(best[1].origin)} names {tool} {best[0]}, but "
                    f"{evidence.place(clue.origin)} names {clue.request}; the higher is locked"
                )
                break
        return best

    def _offers(self, tier: Tier) -> list[tuple[Version, Clue]]:
        """Highest first. A range offers each release in it."""
        offers = []
        by_request = {str(clue.request): clue for clue in reversed(tier.clues) if not clue.floats}
        for clue in by_request.values():
            assert clue.request
            exact = clue.request.exact
            versions = [exact] if exact else list(self._evidence.published(self._tool))
            offers += [(version, clue) for version in clue.request.filter(versions)]
        return sorted(offers, key=lambda offer: offer[0], reverse=True)

    def _exists(self, version: Version) -> bool:
        """Without a list, fetching the version's hashes will tell."""
        releases = self._evidence.releases(self._tool)
        return not releases or version in releases


class _Neighbours:
    def __init__(self, versions: Mapping[str, Version]) -> None:
        # How many roots have each version, by a directory above them and how far above it is.
        counts: dict[str, Counter[tuple[int, Version]]] = defaultdict(Counter)
        for root, version in versions.items():
            for distance, directory in enumerate(tree.upwards(root)):
                counts[directory][distance, version] += 1
        self._counts = counts
        self._ranked_below = cache(self._ranked)

    def nearest(self, root: str, fits: Fits) -> Version | None:
        for directory in tree.upwards(root):
            for version in self._ranked_below(directory):
                if fits(version):
                    return version
        return None

    def _ranked(self, directory: str) -> list[Version]:
        """The nearest first, then the commonest, then the highest."""
        counts = self._counts.get(directory, Counter())
        order = sorted(counts, key=lambda key: (-key[0], counts[key], key[1]), reverse=True)
        return list(dict.fromkeys(version for _, version in order))
