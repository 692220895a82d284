"""Whether the lock still says what the project asks for."""

from __future__ import annotations

import os
from collections.abc import Collection

from tenv import messages
from tenv.fleet.project import Project
from tenv.fleet.survey import Use, own_program
from tenv.project.lockfile import Entry, Lock
from tenv.resolve.inputs.configured import has_configuration
from tenv.resolve.root import Root
from tenv.resolve.tables.locks_from_0_1 import overlooked_pin
from tenv.resolve.tables.versions import still_guessed
from tenv.tools import find_tool
from tenv.version import Version


def of_entry(lock: Lock, root: str, use: Use, version: Version | None) -> str:
    """What is wrong with one root's version of one tool; empty where nothing is."""
    assert use.demand
    demand, tool = use.demand, use.demand.tool
    if version is None:
        return f"{root} uses {tool}, but has no entry for it"
    if notice := overlooked_pin(use.root, tool, version):
        messages.warn(notice)
    elif not demand.admits(version):
        wanted = f"'{demand.wanted}' ({demand.reason})"
        return f"{root} is locked to {tool} {version}, but asks for {wanted}"
    if not lock.hashes.get((tool.name, version)):
        return f"{tool} {version} has no hashes"
    return ""


def of_lock(project: Project, lock: Lock, uses: list[Use]) -> list[tuple[Entry, str]]:
    """Each way in which `tenv lock` would change the lock. `uses` come from `lockable`."""
    found = []
    unneeded = {
        (root, name)
        for root, tools in lock.roots.items()
        for name in tools
        if root not in project.sight.hidden
    }
    for use in uses:
        root = project.name_of(use.directory)
        if not (use.tool and use.demand):  # reported on its own account
            unneeded.difference_update((root, name) for name in lock.roots.get(root, ()))
            continue
        unneeded.discard((root, use.tool.name))
        if problem := of_entry(lock, root, use, lock.version_of(root, use.tool)):
            found.append((lock.origin(root), problem))
    for root, name in sorted(unneeded):
        tool, directory = find_tool(name), lock.directory_of(root)
        # An earlier tenv locked an engine even for a unit that runs its own.
        if tool and not (tool.is_engine and own_program(Root(project.context, directory))):
            problem = f"the lock lists {root} for {tool}, but {why_unneeded(project, root)}"
            found.append((lock.origin(root), problem))
    return found


def count_of_guesses(roots: Collection[str]) -> str:
    count = "1 entry is a guess" if len(roots) == 1 else f"{len(roots)} entries are guesses"
    return f"{count}, so not allowed to change a state: {messages.listed(roots)}"


def guesses(project: Project, uses: list[Use]) -> list[str]:
    """The roots whose entries are unconfirmed. `uses` are as in `of_lock`."""
    marked = (use for use in uses if use.demand and still_guessed(use.root, use.demand))
    return [project.name_of(use.directory) for use in marked]


def mention_guesses(project: Project, uses: list[Use]) -> None:
    if roots := guesses(project, uses):
        messages.info(f"{count_of_guesses(roots)}; `tenv lock` says how to settle that")


def why_unneeded(project: Project, root: str) -> str:
    directory = os.path.normpath(os.path.join(project.top, root))
    if not os.path.isdir(directory):
        return "that directory no longer exists"
    if project.leaves_out(directory):
        return "it has a lock of its own"
    if reason := project.tree.left_out.get(directory):
        return reason
    if directory not in project.tree.files and has_configuration(project.context.world, directory):
        return "git ignores it"
    if own_program(Root(project.context, directory)):
        return "its terraform_binary is a path"
    return "it does not use that tool"
