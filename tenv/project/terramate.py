"""Terramate's `required_version`, and its stacks."""

from __future__ import annotations

import os

from tenv.hcl import documents
from tenv.hcl.scanner import Body, UnknownValueError
from tenv.project import tree
from tenv.project.requirements import Requirement, Requirements, constant
from tenv.world import World

SUFFIXES = (".tm", ".tm.hcl")


def file_names(world: World, directory: str) -> list[str]:
    return [name for name in world.names(directory, SUFFIXES) if not name.startswith(".")]


def _blocks(world: World, directory: str, kind: str) -> list[Body]:
    paths = (os.path.join(directory, name) for name in world.once(file_names, directory))
    bodies = (documents.read(world, path, (kind.encode(),)) for path in paths)
    return [block for body in bodies if body for block in body.blocks(kind)]


def is_stack(world: World, directory: str) -> bool:
    return bool(_blocks(world, directory, "stack"))


def requirements(world: World, directory: str) -> Requirements:
    """Those of the project's root: git's, or without git the nearest directory that has one."""
    root = tree.repository_root(world, directory)
    for candidate in [root] if root else tree.project_directories(world, directory):
        found = world.once(_requirements_in, candidate)
        if found.known or found.unknown:
            return found
    return Requirements()


def _requirements_in(world: World, directory: str) -> Requirements:
    found = Requirements()
    blocks = _blocks(world, directory, "terramate")
    switches = (block.attribute("required_version_allow_prereleases") for block in blocks)
    any_prerelease = any(switch and switch.source == b"true" for switch in switches)
    for attribute in (each for block in blocks for each in block.attributes("required_version")):
        try:
            if text := constant(attribute):
                found.known.append(Requirement(attribute.name, text, attribute.origin))
                found.known[-1].any_prerelease = any_prerelease
        except UnknownValueError as unknown:
            found.unknown.append(unknown.about(attribute))
    return found
