"""The version that a root runs today, as far as each kind of clue shows one that fits."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import islice

from tenv.fleet.clues.clue import Clue, Ranking, Role, Tier
from tenv.fleet.clues.evidence import Evidence
from tenv.project import tree
from tenv.resolve.reasons import Reason
from tenv.tools import Tool
from tenv.version import Version

Fits = Callable[[Version], bool]
Warn = Callable[[str], None]


@dataclass(frozen=True)
class Found:
    version: Version
    reason: Reason
    is_disputed: bool = False  # another version may be the one that runs


class VersionClues:
    """For one tool."""

    def __init__(self, evidence: Evidence, tool: Tool) -> None:
        self._evidence = evidence
        self._tool = tool
        self._offers_of = cache(self._offers)
        self._installed_by = cache(self._installed)
        self._sure_in = cache(_sure_clues)
        self._votes_of = cache(self._votes)
        self._atlantis = self._ranking(evidence.of_atlantis)
        self._ci = self._ranking(evidence.of_ci)

    def runner(self, root: str, fits: Fits, warn: Warn) -> Found | None:
        """One that only may apply with its version still casts doubt on a state's writer."""
        closest = (*islice(self._atlantis.over(root), 1), *islice(self._ci.over(root), 1))
        tiers = [tier for tier in closest if tier.applies or self._sure_in(tier)]
        found = [each for tier in tiers if (each := self._highest(tier, fits, warn))]
        if not found:
            return None
        version = found[0].version
        others = (clue for tier in self._ci.over(root) for clue in self._sure_in(tier))
        others = (clue for clue in others if root not in clue.superseded)
        is_disputed = (
            not any(self._is_observed(tier, fits) for tier in tiers)
            or any(tier.applies and not self._installed_by(tier) for tier in tiers)
            or any(each.is_disputed or each.version != version for each in found)
            or any(_rivals(clue, version, fits) for clue in others)
        )
        return replace(found[0], is_disputed=is_disputed)

    def other_job(self, root: str, fits: Fits, warn: Warn) -> Found | None:
        floating = None
        for tier in (*self._atlantis.over(root), *self._ci.over(root)):
            if floating and (tier.role is Role.OTHER or tier.place != floating.place):
                return None  # the newest is what runs, whatever a linter uses
            if found := self._highest(tier, fits, warn):
                return found
            floating = floating or (tier if _floats(tier) else None)
        return None

    def other_text(self, root: str, fits: Fits) -> Found | None:
        """The nearest files first, then the version that most lines name, then the highest."""
        if any(map(_floats, self._ci.over(root))):
            return None
        for tier in self._text.over(root):
            for version, clue in self._votes_of(tier):
                if fits(version):
                    return Found(version, self._evidence.reason_at(clue.origin))
        return None

    @cached_property
    def _text(self) -> Ranking:
        return self._ranking(self._evidence.of_other_text)

    def _votes(self, tier: Tier) -> list[tuple[Version, Clue]]:
        counts = Counter(str(clue.request) for clue in tier.clues)
        offers = [offer for offer in self._offers_of(tier) if self._exists(offer[0])]
        return sorted(offers, key=lambda offer: -counts[str(offer[1].request)])

    def _ranking(self, clues: list[Clue]) -> Ranking:
        """A job that applies with a version that it does not show still speaks for its roots."""
        own = (clue for clue in clues if clue.tool is self._tool)
        naming = (clue for clue in own if clue.request or clue.role is not Role.OTHER)
        return Ranking(naming, self._evidence.project.top)

    def _is_observed(self, tier: Tier, fits: Fits) -> bool:
        """A job whose version the root rejects does not run there."""
        return any(map(fits, self._installed_by(tier)))

    def _installed(self, tier: Tier) -> list[Version]:
        """Empty unless the tier applies, and each of its jobs stays with a minor that it shows."""
        if not tier.applies or not all(clue.is_sure for clue in tier.clues) or _floats(tier):
            return []
        found = []
        for request in (clue.request for clue in tier.clues if clue.request):
            offered = (v for v, clue in self._offers_of(tier) if request.filter([v]))
            if newest := next(offered, None):
                major, minor = newest.minor
                if request.filter([Version(major, minor + 1, 0)]):
                    return []
                found.append(newest)
        return found

    def _highest(self, tier: Tier, fits: Fits, warn: Warn) -> Found | None:
        evidence, tool = self._evidence, self._tool
        best = None
        for version, clue in self._offers_of(tier):
            assert clue.request
            if (best and clue.request.filter([best[0]])) or not fits(version):
                continue
            place = evidence.place(clue.origin)
            if not self._exists(version):
                warn(f"{place} names {tool} {version}, but there is no such release")
            elif best is None:
                best = (version, clue.origin)
            else:
                warn(
                    f"{evidence.place(best[1])} names {tool} {best[0]}, but "
                    f"{place} names {clue.request}; the higher is locked"
                )
                return Found(best[0], evidence.reason_at(best[1]), is_disputed=True)
        return Found(best[0], evidence.reason_at(best[1])) if best else None

    def _offers(self, tier: Tier) -> list[tuple[Version, Clue]]:
        """Highest first. A range offers each release in it."""
        offers = []
        naming = [clue for clue in tier.clues if clue.request and not clue.floats]
        by_request = {str(clue.request): clue for clue in reversed(naming)}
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


def _floats(tier: Tier) -> bool:
    return tier.role is not Role.OTHER and any(clue.floats for clue in tier.clues)


def _sure_clues(tier: Tier) -> list[Clue]:
    """One for each version that is installed by a job that may apply."""
    sure = {str(clue.request): clue for clue in tier.clues if clue.is_sure and clue.request}
    return [] if tier.role is Role.OTHER else list(sure.values())


def _rivals(clue: Clue, version: Version, fits: Fits) -> bool:
    assert clue.request
    exact = clue.request.exact
    return clue.floats or (not clue.request.filter([version]) and (not exact or fits(exact)))


class Neighbours:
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
