"""Rewriting the constraints that stand in the way of a move, each in its own style."""

from __future__ import annotations

import os
import re
from collections import defaultdict

from tenv.fleet.edits.pending import Edits
from tenv.fleet.planning.inventory import Inventory, Place
from tenv.fleet.planning.step import Step
from tenv.project import editing, tree
from tenv.project.requirements import Requirement
from tenv.version import Constraint, Version


def exclusions_in(stated: Requirement) -> list[Requirement]:
    """Its `!=` terms. Somebody ruled those versions out on purpose, so they are never rewritten."""
    return [
        Requirement(stated.name, f"!= {bound}", stated.origin, by_core=stated.by_core)
        for sign, bound in stated.constraint.terms
        if sign == "!="
    ]


def stage(inventory: Inventory, edits: Edits, steps: list[Step]) -> dict[Place, str]:
    """Returns those that are in the way but must stay, each with the reason."""
    by_start = {step.start: step for step in steps}
    in_the_way = {inventory.place_of(each): each for step in steps for each in step.in_the_way}
    versions = defaultdict(set)
    for step in steps:
        for each in step.demand.limits.constraints:
            versions[inventory.place_of(each)].add(step.version.core)

    hidden, moving = inventory.project.sight.hidden, {step.start.directory for step in steps}
    kept = {}
    for place, stated in in_the_way.items():
        directory, name = os.path.split(place[0])
        staying = [each for each in inventory.constrained_by(stated) if each not in by_start]
        text = _allowing_all(stated.constraint, sorted(versions[place]))
        if name not in inventory.project.tree.files.get(directory, ()):
            kept[place] = "its file is not in the repository"
        elif staying:
            kept[place] = f"{staying[0].root} shares it, and does not move"
        elif hidden and moving.isdisjoint(tree.upwards(directory)):
            kept[place] = f"{min(hidden)} is out of sight, and may share it"
        elif text is None:
            kept[place] = "no constraint of that style allows all the versions that share it"
        elif not _rewrite(edits, stated, text):
            kept[place] = "its value is not written out there"
    return kept


def _rewrite(edits: Edits, stated: Requirement, text: str) -> bool:
    path, old = stated.origin.name, str(stated.constraint)
    edited = editing.with_literal(stated.origin, old, text, edits.read(path))
    if edited:
        edits.write(path, edited)
    return bool(edited)


def _allowing_all(constraint: Constraint, versions: list[Version]) -> str | None:
    """`versions` are ascending."""
    text = rewritten(rewritten(str(constraint), versions[-1]), versions[0])
    result = Constraint.parse(text)
    is_changed = text != str(constraint)
    return text if result and is_changed and all(map(result.allows, versions)) else None


def rewritten(text: str, version: Version) -> str:
    """With each term that rules the version out moved just far enough. Spacing stays."""
    return ",".join(_rewritten_term(term, version) for term in text.split(","))


def _rewritten_term(term: str, version: Version) -> str:
    parsed = Constraint.parse(term)
    assert parsed
    [(sign, bound)] = parsed.terms
    if sign == "!=" or parsed.allows(version):
        return term
    moved = _moved_bound(sign, bound, version)
    if sign == ">":
        term = term.replace(">", ">=")
    return re.sub(r"\d\S*", ".".join(map(str, moved)), term, count=1)


def _moved_bound(sign: str, bound: Version, version: Version) -> tuple[int, ...]:
    major, minor, patch = version.numbers[:3]
    names_a_patch = bound.numbers[2] != 0
    if sign in ("=", "<="):
        return (major, minor, patch)
    if sign != "<":
        return (major, minor, patch if names_a_patch else 0)[: bound.written]
    if names_a_patch:
        return (major, minor, patch + 1)
    names_a_minor = bound.numbers[1] != 0
    return ((major, minor + 1, 0) if names_a_minor else (major + 1, 0, 0))[: bound.written]
