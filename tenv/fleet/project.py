"""The repository that one lock covers."""

from __future__ import annotations

import os
from collections.abc import Collection
from functools import cached_property

from tenv.errors import TenvError
from tenv.fleet.edits import transaction
from tenv.fleet.roots import hidden
from tenv.fleet.roots.finding import Tree, outermost, project_top
from tenv.fleet.survey import Use, companion_uses, own_program, roots_at, survey, use_of
from tenv.project import config, lockfile, tree
from tenv.project.pins import pin_files
from tenv.resolve.context import Context
from tenv.resolve.root import Root
from tenv.tools import ENGINES, ORCHESTRATORS
from tenv.world import World


def top_of(world: World, directory: str) -> str:
    """The project's directory, with no change left half made by a command that was killed."""
    linked = tree.linked_part(world, directory)
    top = project_top(world, os.path.dirname(linked[-1]) if linked else directory)
    transaction.recover(top)
    return top


class Project:
    """The repository around a directory, less any part that has a lock of its own."""

    def __init__(self, context: Context, directory: str, keep: Collection[str] = ()) -> None:
        """A directory in `keep` is a root, whatever it looks like."""
        self.context = context
        self.top = top_of(context.world, directory)
        self.tree = Tree(context.world, self.top)
        self.locked_separately = self.tree.with_locks()
        self.every_root = self.tree.roots(keep)
        self.roots = [root for root in self.every_root if not self.leaves_out(root)]
        self.sight = hidden.of(context.world, self.top, self.roots, keep)
        self.roots = [root for root in self.roots if root not in self.sight.possible_modules]

    def leaves_out(self, directory: str) -> bool:
        return any(tree.is_within(directory, each) for each in self.locked_separately)

    def separate_below(self, directories: Collection[str]) -> list[str]:
        """The parts there that have a lock of their own, less those inside such a part."""
        parts = sorted(outermost(self.locked_separately))
        return [part for part in parts if any(tree.is_within(part, each) for each in directories)]

    def known_as(self, directory: str) -> str:
        """A link stands for its target, unless it has roots of its own."""
        has_roots = any(tree.is_within(root, directory) for root in self.roots)
        return directory if has_roots else self.context.world.real_path(directory)

    def name_of(self, directory: str) -> str:
        return tree.relative(directory, self.top)

    def pin_directories(self) -> list[str]:
        """Those that may hold a pin or a `tenv.toml`."""
        found: set[str | None] = set()
        for directory, names in self.tree.files.items():
            if config.FILE_NAME in names:
                found.add(directory)
            found.update(pin_files.directory_of(f"{directory}{os.sep}{name}") for name in names)
        return sorted(each for each in found if each and not self.leaves_out(each))

    @property
    def lock(self) -> lockfile.Lock | None:
        return self.context.world.once(lockfile.lock_in, self.top)

    def needs(self, *, use_lock: bool = True) -> list[Use]:
        """Every root's uses, the companions, and any other tool that is pinned at the top."""
        top, roots = Root(self.context, self.top), roots_at(self.context, self.roots)
        uses = survey(roots, use_lock=use_lock)
        used = {use.tool for use in uses} | self.sight.hidden_tools
        if any(tool is None or tool.is_engine for tool in used) or any(map(own_program, roots)):
            used.update(ENGINES)  # the roots have settled which
        for tool in (*ENGINES, *ORCHESTRATORS):
            if tool not in used and top.world.once(pin_files.pins_in, tool, self.top):
                uses.append(use_of(top, tool, use_lock=use_lock))
        return uses + companion_uses(top, roots, use_lock=use_lock)

    @cached_property
    def stated(self) -> list[Use]:
        """The needs as the project itself states them."""
        return self.needs(use_lock=False)

    @cached_property
    def callers(self) -> dict[str, str]:
        """One user of each module or source, from anywhere in the repository."""
        world = self.context.world
        repository = tree.repository_root(world, self.top)
        if repository in (None, self.top):
            return self.tree.callers
        whole = Tree(world, str(repository))
        whole.roots()
        return whole.callers | self.tree.callers

    def lockable(self) -> list[Use]:
        """Those of `stated` that do not run the system's binary."""
        return [use for use in self.stated if not use.runs_system]

    def refuse_unresolved(self, uses: list[Use], consequence: str) -> None:
        failed = [use for use in uses if use.error]
        if failed and (error := failed[0].error):
            others = len({use.directory for use in failed}) - 1
            more = f" (`tenv scan` shows {others} more)" if others else ""
            root = self.name_of(failed[0].directory)
            raise TenvError(
                f"{consequence}, since the root {root} cannot be resolved{more}: {error.problem}",
                error.next_step,
            )
