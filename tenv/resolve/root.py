"""One directory, and all that its files say."""

from __future__ import annotations

from tenv.caching import lazy, remembered
from tenv.project import config, lockfile, tree
from tenv.project.pins.pin_files import pins_seen_from
from tenv.resolve.inputs import units
from tenv.tools import TERRAGRUNT
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Hashable, Iterator
    from typing import Any

    from tenv.project.pins.pin import Pin
    from tenv.project.requirements import Requirements
    from tenv.project.terragrunt.unit import Unit
    from tenv.resolve.context import Context
    from tenv.resolve.inputs.states import States
    from tenv.tools import Tool
    from tenv.version import Version


class Root:
    """Each part is read once, and only when it is needed: an exact pin spares the shim the rest.

    Any directory will do, a module too, as `tree.place` or `tree.current` gives it.
    """

    def __init__(self, context: Context, directory: str) -> None:
        self.context = context
        self.world = context.world
        self.directory = directory
        self.memo: dict[Hashable, Any] = {}

    @lazy
    def settings(self) -> config.Config:
        return config.config_for(self.world, self.directory)

    @lazy
    def unit(self) -> Unit | None:
        return units.unit_in(self.world, self.directory)

    @property
    def module_directories(self) -> tuple[str, str]:
        """Where its configuration is, and any directory that Terragrunt copies over that."""
        return self.unit.module_directories() if self.unit else (self.directory, "")

    def shown(self, value: str) -> str:
        """A value of the unit's for a message, unless that may hold a secret."""
        return self.unit.shown(value) if self.unit else value

    @lazy
    def states(self) -> States:
        from tenv.resolve.inputs.states import States

        return States(self.context, self.directory)

    @lazy
    def _governing(self) -> tuple[lockfile.Lock | None, str]:
        return lockfile.governing(self.world, self.directory)

    @property
    def lock(self) -> lockfile.Lock | None:
        return self._governing[0]

    @property
    def name_in_lock(self) -> str:
        """Whether or not it has an entry. There must be a lock."""
        lock, spelling = self._governing
        assert lock
        return tree.relative(spelling, lock.directory)

    @remembered
    def entries(self, tool: Tool) -> dict[Version, lockfile.Entry]:
        """The locked version. Above several roots there may be more than one."""
        lock, spelling = self._governing
        found = lock.entries(self.world, tool, spelling) if lock else {}
        if lock and len(found) > 1 and tool is TERRAGRUNT and units.runs_many_units(self.world):
            from tenv.resolve.inputs import unit_selection

            return unit_selection.locked(self.world, lock, self.directory) or found
        return found

    def mark(self, engine: Tool) -> lockfile.Mark:
        """That of its entry for the engine."""
        entry = next(iter(self.entries(engine).values()), None) if engine.is_engine else None
        return self.lock.mark_of(entry.root) if entry and self.lock else lockfile.NO_MARK

    def hashes(self, tool: Tool, version: Version) -> dict[str, str]:
        """By asset name. Empty where the lock has none for that version."""
        return self.lock.hashes.get((tool.name, version), {}) if self.lock else {}

    @lazy
    def outside_the_lock(self) -> list[str]:
        """Those above a locked working tree. Not everyone has them, so their pins are defaults."""
        return self.world.once(_above_working_tree, self.lock.directory) if self.lock else []

    @lazy
    def project_directories(self) -> list[str]:
        """Those whose pins are the project's word, nearest first."""
        above, outside = tree.project_directories(self.world, self.directory), self.outside_the_lock
        return [each for each in above if each not in outside] if outside else above

    def generated_pins(self, tool: Tool, problems: list[str] | None = None) -> list[Pin]:
        """An engine's pins that Terragrunt writes where it runs, over any file of the unit's."""
        return self.unit.generated_pins(tool, problems) if tool.is_engine and self.unit else []

    def pins(self, tool: Tool) -> Iterator[Pin]:
        """Strongest first, with the lines that were only meant as pins."""
        yield from self.generated_pins(tool)
        for each in self.project_directories:
            yield from pins_seen_from(self.world, tool, each, self.directory)

    @remembered
    def constraints(self, tool: Tool) -> Requirements:
        """Those that the tool would itself enforce here."""
        from tenv.resolve.inputs import constraints

        return constraints.stated(self.world, tool, self.directory)

    def passing_constraints(self, tool: Tool) -> Requirements:
        """Those of this machine or this call alone, such as a fetched module's."""
        from tenv.resolve.inputs import constraints

        return constraints.passing(self.world, tool, self.directory)


def _above_working_tree(world: World, directory: str) -> list[str]:
    above = tree.project_directories(world, directory)
    top = tree.repository_root(world, directory)
    return above[above.index(top) + 1 :] if top and top in above else above[1:]
