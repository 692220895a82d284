"""All the states of one root, and what they show together."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from tenv.errors import TenvError
from tenv.project.state import writers
from tenv.project.state.backend import DEFAULT_WORKSPACE, HCP_KINDS
from tenv.project.state.writers import Reading, Writer
from tenv.tools import Tool
from tenv.version import Version


@dataclass(frozen=True)
class Workspaces:
    """Only `selected` depends on this machine's choice of workspace."""

    selected: Reading
    readings: tuple[Reading, ...]  # by name, with `default` first
    unlisted: TenvError | None = None  # why only the selected one is known

    @staticmethod
    def of(selected: Reading, listed: Iterable[Reading]) -> Workspaces:
        by_name = {each.workspace: each for each in listed}
        # A listing may lag. But HCP's workspaces outside it belong to other roots.
        if (selected.writer or selected.engine) and selected.backend not in HCP_KINDS:
            by_name.setdefault(selected.workspace, selected)
        names = sorted(by_name, key=lambda name: (name != DEFAULT_WORKSPACE, name))
        found = Workspaces(selected, tuple(map(by_name.__getitem__, names)) or (selected,))
        is_unselected = selected.error and selected.workspace not in by_name
        return replace(found, selected=found.leading()) if is_unselected else found

    @cached_property
    def in_use(self) -> list[Reading]:
        """Those that have state, or may have. `init` makes an empty `default` that few use."""
        found = [each for each in self.readings if each.condition != writers.NONE]
        if any(each.writer and not each.is_empty for each in found):
            return [r for r in found if not (r.is_empty and r.workspace == DEFAULT_WORKSPACE)]
        return found

    @cached_property
    def engines(self) -> set[Tool]:
        return {each.engine for each in self.in_use if each.engine}

    @property
    def failure(self) -> TenvError | None:
        """Where no workspace at all could be read."""
        return self.readings[0].error if all(each.is_failure for each in self.readings) else None

    def leading(self, engine: Tool | None = None) -> Reading:
        """The one that speaks for the root: the highest version, of `engine` if it has any."""
        written = [(each.writer, each) for each in self.in_use if each.writer]
        written = [pair for pair in written if engine and pair[0].may_be(engine)] or written
        if written:
            writer, reading = max(written, key=lambda pair: pair[0].version)
            shown = next(iter(self.engines)) if len(self.engines) == 1 else None
            return reading.replace(writer=writer.replace(engine=writer.engine or shown))
        if self.in_use:
            return min(self.in_use, key=lambda each: each.engine is None)
        doubt = next(filter(None, (each.doubt for each in self.readings)), "")
        if self.unlisted:
            doubt = doubt or "the other workspaces cannot be listed"
        return self.readings[0].replace(doubt=doubt)

    def others_than(self, tool: Tool, version: Version) -> list[Reading]:
        """Those that this binary would take to another minor or engine."""
        return [
            each
            for each in self.in_use
            if each.writer
            if not each.writer.may_be(tool) or each.writer.version.minor != version.minor
        ]

    def dispute(self, tool: Tool, version: Version) -> bool:
        """Whether one shows another binary, or they may hide one."""
        kinds = {(each.writer is None, each.is_unindented) for each in self.in_use}
        is_one_of_many = self.selected.writer and self.selected.workspace != DEFAULT_WORKSPACE
        has_unseen = self.unlisted and is_one_of_many
        return bool(len(kinds) > 1 or has_unseen or self.others_than(tool, version))

    def with_writers(self, change: Callable[[Writer], Writer]) -> Workspaces:
        changed = (r.replace(writer=r.writer and change(r.writer)) for r in self.readings)
        return replace(self, readings=tuple(changed))


def name_of(root: str, reading: Reading) -> str:
    """For a message."""
    if not reading.is_of_named_workspace:
        return root
    return f"workspace {reading.workspace}" if root == "." else f"{root} ({reading.workspace})"
