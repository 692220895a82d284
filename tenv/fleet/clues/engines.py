"""The engine of a root that declares none. A wrong engine is far worse than a question."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property

from tenv.errors import TenvError
from tenv.fleet.clues.clue import Clue, Ranking, Role, Tier, below
from tenv.fleet.clues.evidence import Evidence
from tenv.project import tree
from tenv.project.requirements import Requirement
from tenv.request import Request
from tenv.resolve import declarations
from tenv.resolve.declarations import EngineChoice
from tenv.resolve.ranges import can_hold
from tenv.resolve.reasons import GUESSED, Inferred
from tenv.resolve.root import Root
from tenv.tools import OPENTOFU, TERRAFORM, Tool

_ANY_OPENTOFU = Request(">= 1.6.0")

_OF_OPENTOFU = r".*\.tofu(\.json)?|\.opentofu-version"
# Scripts, task runners, tool lists, and the CI files that no reader here understands.
_MAY_RUN_AN_ENGINE = (
    r".*\.(sh|ps1|mk|nix|just|hcl|tm|toml|ya?ml)|.*(make|just|jenkins|brew|earth|docker)file|"
    r"\.envrc|\.tool-versions|\.?(devcontainer|devbox)\.json"
)
_SAYS_OPENTOFU = re.compile(r"^[^#\n]*tofu", re.IGNORECASE | re.MULTILINE)


class EngineClues:
    """What the files show, given the engines of the other roots so far, by directory."""

    def __init__(
        self, evidence: Evidence, known: Mapping[str, Tool], guessed: Collection[Root] = ()
    ) -> None:
        """The `guessed` roots are among the known ones, but a runner may yet say otherwise."""
        self._evidence = evidence
        self._known = dict(known)
        self._guessed = {root.directory: root for root in guessed}

    def learn(self, settled: Mapping[str, Tool]) -> None:
        self._known |= settled
        for directory in settled:
            self._guessed.pop(directory, None)
        for stale in ("_known_engines", "_places_with_terraform", "_of_other_text"):
            vars(self).pop(stale, None)

    def pin_of_incomplete_unit(self, root: Root) -> EngineChoice | None:
        """The missing include could have overruled the pins."""
        with suppress(TenvError):
            is_incomplete = root.unit and root.unit.unread_includes
            pinned = declarations.only(declarations.nearest(root)) if is_incomplete else None
            if pinned and (pinned.engine is OPENTOFU or not self._points_to_opentofu()):
                assert pinned.reason.origin
                return EngineChoice(pinned.engine, self._evidence.reason_at(pinned.reason.origin))
        return None

    def project(self, root: Root) -> EngineChoice | None:
        clues = [clue for tier in self._atlantis.over(root.directory) for clue in tier.clues]
        sure = self._evidence.engines_of_projects(root.directory)
        if len({clue.tool for clue in sure}) == 1:
            found = EngineChoice(sure[0].tool, self._evidence.reason_at(sure[0].origin))
            is_unsure = sure[0].is_of_project and self._may_be_linked(root, found.engine)
            return found.replace(basis=GUESSED) if is_unsure else found
        if clues and not self._points_to_opentofu():  # Terraform is Atlantis's default
            return EngineChoice(TERRAFORM, self._evidence.reason_at(clues[0].origin))
        return None

    def _may_be_linked(self, root: Root, engine: Tool) -> bool:
        """Where the root's job installs only OpenTofu, `terraform` may be a link to that."""
        job = self._unanimous_job(root) if engine is TERRAFORM else None
        clues = job.clues if job and job.role is not Role.OTHER else []
        return any(clue.tool is OPENTOFU and clue.request for clue in clues)

    def job(self, root: Root) -> Tier | None:
        """The CI jobs that serve the root best, where they leave no doubt of its engine."""
        best = self._unanimous_job(root)
        return best if best and not self._is_in_doubt(best, root.directory) else None

    def constraint(self, root: Root) -> EngineChoice | None:
        """Constraints that leave Terraform a choice, and that no release of OpenTofu fits."""
        stated: list[Requirement] = []
        with suppress(TenvError):
            stated = root.constraints(OPENTOFU).known
        if not stated or not all(each.ignored_from for each in stated):
            return None  # only those in .tf files can have been written for Terraform
        if not can_hold(Request("latest"), stated):
            return None
        if can_hold(_ANY_OPENTOFU, stated):
            releases = self._evidence.releases(OPENTOFU)
            if not releases or any(all(r.allows(v) for r in stated) for v in releases):
                return None
        return EngineChoice(TERRAFORM, self._evidence.reason_at(stated[0].origin))

    def neighbours(self) -> EngineChoice | None:
        """What the rest of the repository agrees on: its roots, or else its other files."""
        if TERRAFORM not in self._known_engines:
            return self._of_other_text
        if self._points_to_opentofu() or OPENTOFU in self._engines_in_text:
            return None
        return EngineChoice(TERRAFORM, Inferred(None, "its neighbours"))

    @cached_property
    def _of_other_text(self) -> EngineChoice | None:
        """Its files must speak for every root that is still open, and name no other engine."""
        evidence = self._evidence
        engines = self._engines_in_text | self._engines_in_files
        if len(engines) != 1 or (TERRAFORM in engines and self._points_to_opentofu()):
            return None
        ranking = Ranking(
            (c for c in evidence.of_other_text if c.tool in engines), evidence.project.top
        )
        left = (root for root in evidence.project.roots if root not in self._known)
        tiers = [next(ranking.over(root), None) for root in left]
        if not (tiers and tiers[0] and all(tiers)):
            return None
        clue = tiers[0].clues[0]
        return EngineChoice(clue.tool, evidence.reason_at(clue.origin))

    @cached_property
    def _engines_in_text(self) -> set[Tool]:
        return {clue.tool for clue in self._evidence.of_other_text if clue.tool.is_engine}

    def _unanimous_job(self, root: Root) -> Tier | None:
        tiers = list(self._ci.over(root.directory))
        if not tiers:
            return None
        best, tool = tiers[0], tiers[0].clues[0].tool
        is_general = best.place == below(self._evidence.project.top)
        if any(self._engines_of[tier] != {tool} for tier in (tiers if is_general else [best])):
            return None
        return None if tool is OPENTOFU and self.constraint(root) else best

    def _is_in_doubt(self, tier: Tier, root: str) -> bool:
        """Where some roots have moved to OpenTofu, one that no job names has not moved yet."""
        if tier.clues[0].tool is TERRAFORM:
            is_shown = any(clue.shows_engine for clue in tier.clues)
            is_sure = is_shown and (tier.role is not Role.OTHER or tier.place == root)
            return not is_sure and self._points_to_opentofu()
        if tier.place == root:
            return False
        if tier.place in self._places_with_terraform:
            return True  # the job cannot serve all that it seems to
        return tier.role is Role.OTHER and TERRAFORM in self._engines_in_files

    def _points_to_opentofu(self) -> bool:
        return self._files_point_to_opentofu or OPENTOFU in self._known_engines

    @cached_property
    def _files_point_to_opentofu(self) -> bool:
        files = self._evidence.files
        if OPENTOFU in self._engines_in_files or files.named(_OF_OPENTOFU):
            return True
        texts = map(files.text, files.named(_MAY_RUN_AN_ENGINE))
        return any("tofu" in text.lower() and _SAYS_OPENTOFU.search(text) for text in texts)

    @cached_property
    def _engines_in_files(self) -> set[Tool]:
        clues = self._of_atlantis + self._evidence.of_projects + self._evidence.of_ci
        return {clue.tool for clue in clues if clue.shows_engine or clue.tool is TERRAFORM}

    @cached_property
    def _known_engines(self) -> set[Tool]:
        return set(self._known.values())

    @cached_property
    def _places_with_terraform(self) -> set[str]:
        """A guess does not count against the very job that would overrule it."""
        jobs = ((name, self._unanimous_job(root)) for name, root in self._guessed.items())
        deploying = ((name, job) for name, job in jobs if job and job.role is not Role.OTHER)
        overruled = {name for name, job in deploying if job.clues[0].tool is OPENTOFU}
        roots = [n for n, tool in self._known.items() if tool is TERRAFORM and n not in overruled]
        return {below(each) for root in roots for each in tree.upwards(root)}

    @cached_property
    def _of_atlantis(self) -> list[Clue]:
        """A project that names nothing runs the server's default, which may be either engine."""
        return [clue for clue in self._evidence.of_atlantis if clue.request or clue.shows_engine]

    @cached_property
    def _atlantis(self) -> Ranking:
        return Ranking(self._of_atlantis, self._evidence.project.top)

    @cached_property
    def _ci(self) -> Ranking:
        clues = [clue for clue in self._evidence.of_ci if clue.tool.is_engine]
        return Ranking(clues, self._evidence.project.top)

    @cached_property
    def _engines_of(self) -> dict[Tier, set[Tool]]:
        return {tier: {clue.tool for clue in tier.clues} for tier in self._ci.tiers.values()}
