"""The engine of a root that declares none. A wrong engine is far worse than a question."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from tenv.errors import TenvError
from tenv.fleet.clues import evidence as sources
from tenv.fleet.clues.clue import Ranking, Tier, below
from tenv.fleet.clues.evidence import Evidence, Found
from tenv.project import tree
from tenv.project.requirements import Requirement
from tenv.project.state import writers
from tenv.request import Request
from tenv.resolve import engine
from tenv.resolve.demand import can_hold
from tenv.resolve.inputs import units
from tenv.resolve.inputs.constraints import project_requirements
from tenv.tools import OPENTOFU, TERRAFORM, Tool

_ANY_OPENTOFU = Request(">= 1.6.0")

_OF_OPENTOFU = r".*\.tofu(\.json)?|\.opentofu-version"
# Scripts, task runners, tool lists, and the CI files that no reader here understands.
_MAY_RUN_AN_ENGINE = (
    r".*\.(sh|ps1|mk|nix|just|hcl|tm|toml|ya?ml)|.*(make|just|jenkins|brew|earth|docker)file|"
    r"\.envrc|\.tool-versions|\.?(devcontainer|devbox)\.json"
)
_SAYS_OPENTOFU = re.compile(r"^[^#\n]*tofu", re.IGNORECASE | re.MULTILINE)


class EngineFinder:
    def __init__(self, evidence: Evidence, known: Mapping[str, Tool]) -> None:
        self._evidence = evidence
        self._known = dict(known)

    def settle(self, undecided: list[str], fallback: Tool | None) -> dict[str, Found]:
        found: dict[str, Found] = {}
        # What each rule settles is known to those after it.
        for rule in (self._by_state, self._by_pin, self._by_atlantis, self._by_ci):
            settled = {root: rule(root) for root in undecided if root not in found}
            found |= {root: each for root, each in settled.items() if each}
            self._known |= {root: each.tool for root, each in found.items()}
        for root in undecided:
            if root in found:
                continue
            if by_constraint := self._by_constraint(root):
                found[root] = by_constraint
                self._known[root] = TERRAFORM
        left = [root for root in undecided if root not in found]
        if fallback:
            found |= dict.fromkeys(left, self._evidence.found(fallback, None, sources.ARGUMENT))
        elif left and TERRAFORM in self._known.values() and not self._points_to_opentofu():
            found |= dict.fromkeys(left, self._evidence.found(TERRAFORM, None, sources.NEIGHBOURS))
        return found

    def _by_state(self, root: str) -> Found | None:
        reading = self._evidence.states.get(root)
        if reading and reading.condition == writers.ENCRYPTED:
            return self._evidence.found(OPENTOFU, None, sources.STATE)
        writer = reading.writer if reading else None
        if writer and writer.engine:
            return self._evidence.found(writer.engine, None, sources.STATE, writer.origin)
        return None

    def _by_pin(self, root: str) -> Found | None:
        """For a unit whose include is missing, which could have overruled the pins."""
        world = self._evidence.context.world
        with suppress(TenvError):
            unit = units.unit_in(world, root)
            if not (unit and unit.unread_includes):
                return None
            declared = engine.nearest_declarations(world, root)
            if len(declared) != 1:
                return None
            tool, origin = declared[0].engine, declared[0].origin
            if tool is OPENTOFU or not self._points_to_opentofu():
                return self._evidence.found(tool, None, sources.PIN, origin)
        return None

    def _by_atlantis(self, root: str) -> Found | None:
        clues = [clue for tier in self._atlantis.over(root) for clue in tier.clues]
        sure = [clue for clue in clues if clue.shows_engine]
        if len({clue.tool for clue in sure}) == 1:
            return self._evidence.found(sure[0].tool, None, sources.ATLANTIS, sure[0].origin)
        if clues and not self._points_to_opentofu():  # Terraform is Atlantis's default
            return self._evidence.found(TERRAFORM, None, sources.ATLANTIS, clues[0].origin)
        return None

    def _by_ci(self, root: str) -> Found | None:
        tiers = list(self._ci.over(root))
        if not tiers:
            return None
        best, clue = tiers[0], tiers[0].clues[0]
        is_general = best.place == below(self._evidence.scanned.top)
        if any(self._engines_of[tier] != {clue.tool} for tier in (tiers if is_general else [best])):
            return None
        if self._is_in_doubt(best, root):
            return None
        if clue.tool is OPENTOFU and self._by_constraint(root):
            return None
        found = self._evidence.found(clue.tool, None, sources.CI, clue.origin)
        return replace(found, names_root=best.place == root)

    def _is_in_doubt(self, tier: Tier, root: str) -> bool:
        """Where some roots have moved to OpenTofu, one that no job names has not moved yet."""
        if tier.clues[0].tool is TERRAFORM:
            is_shown = any(clue.shows_engine for clue in tier.clues)
            is_sure = is_shown and (tier.applies or tier.place == root)
            return not is_sure and self._points_to_opentofu()
        if tier.place == root:
            return False
        if (
            tier.place in self._places_with_terraform
        ):  # so the job cannot serve all that it seems to
            return True
        return not tier.applies and TERRAFORM in self._engines_in_files

    def _by_constraint(self, root: str) -> Found | None:
        """Constraints that leave Terraform a choice, and that no release of OpenTofu fits."""
        stated: list[Requirement] = []
        with suppress(TenvError):
            stated = project_requirements(self._evidence.context, OPENTOFU, root).known
        if not stated or not all(each.ignored_from for each in stated):
            return None  # only those in .tf files can have been written for Terraform
        if not can_hold(Request("latest"), stated):
            return None
        if can_hold(_ANY_OPENTOFU, stated):
            releases = self._evidence.releases(OPENTOFU)
            if not releases or any(all(r.allows(v) for r in stated) for v in releases):
                return None
        return self._evidence.found(TERRAFORM, None, sources.CONSTRAINT, stated[0].origin)

    def _points_to_opentofu(self) -> bool:
        return self._files_point_to_opentofu or OPENTOFU in self._known.values()

    @cached_property
    def _files_point_to_opentofu(self) -> bool:
        files = self._evidence.files
        if OPENTOFU in self._engines_in_files or files.named(_OF_OPENTOFU):
            return True
        texts = map(files.text, files.named(_MAY_RUN_AN_ENGINE))
        return any("tofu" in text.lower() and _SAYS_OPENTOFU.search(text) for text in texts)

    @cached_property
    def _engines_in_files(self) -> set[Tool]:
        clues = self._evidence.of_atlantis + self._evidence.of_ci
        return {clue.tool for clue in clues if clue.shows_engine or clue.tool is TERRAFORM}

    @cached_property
    def _places_with_terraform(self) -> set[str]:
        roots = [root for root, tool in self._known.items() if tool is TERRAFORM]
        return {below(each) for root in roots for each in tree.upwards(root)}

    @cached_property
    def _atlantis(self) -> Ranking:
        return Ranking(self._evidence.of_atlantis, self._evidence.scanned.top)

    @cached_property
    def _ci(self) -> Ranking:
        clues = [clue for clue in self._evidence.of_ci if clue.tool.is_engine]
        return Ranking(clues, self._evidence.scanned.top)

    @cached_property
    def _engines_of(self) -> dict[Tier, set[Tool]]:
        return {tier: {clue.tool for clue in tier.clues} for tier in self._ci.tiers.values()}
