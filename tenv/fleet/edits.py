"""The edits that one command makes to a project, gathered before any is written."""

from __future__ import annotations

import os

from tenv.fleet import writer
from tenv.fleet.writer import ChangedError, Edit
from tenv.world import ABSENT, FILE, World


class Edits:
    """`world` is the one that the project was read through, and `top` the project's directory."""

    def __init__(self, world: World, top: str) -> None:
        self._world = world
        self._top = top
        self._by_path: dict[str, Edit] = {}

    def read(self, path: str) -> bytes | None:
        """The file with the edits so far, or None where there is none."""
        return self._edit_of(path, os.path.realpath(path)).new

    def write(self, path: str, data: bytes) -> None:
        """Create or rewrite a file. A link is followed."""
        target = os.path.realpath(path)
        self._by_path[target] = Edit(target, self._edit_of(path, target).old, data)

    def delete(self, path: str) -> None:
        """Of a link, only the link goes."""
        directory, name = os.path.split(path)
        target = os.path.join(os.path.realpath(directory), name)
        self._by_path[target] = Edit(target, self._edit_of(path, target).old, None)

    @property
    def pending(self) -> list[Edit]:
        """Those that change something."""
        return [edit for edit in self._by_path.values() if edit.new != edit.old]

    def apply(self) -> None:
        writer.apply(self._top, self.pending)

    def _edit_of(self, path: str, target: str) -> Edit:
        if target not in self._by_path:
            data = self._as_first_read(path)
            self._by_path[target] = Edit(target, data, data)
        return self._by_path[target]

    def _as_first_read(self, path: str) -> bytes | None:
        """A world keeps no bytes, but its record tells whether these are the ones that it saw."""
        now = World()
        data = now.read(path)
        for key in ((FILE, path), (ABSENT, path)):
            if key in self._world.record and self._world.record[key] != now.record.get(key):
                raise ChangedError(path)
        return data
