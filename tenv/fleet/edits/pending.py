"""The edits that one command makes to a project, gathered before any is written."""

from __future__ import annotations

import os

from tenv import limits
from tenv.fleet.edits import transaction
from tenv.fleet.edits.transaction import ChangedError, Edit
from tenv.world import ABSENT, FILE, MISSING, PLAIN_FILE, REAL_PATH, World

_MOST_LINKS = 40


class Edits:
    """`world` is the one that the project was read through, and `top` the project's directory."""

    def __init__(self, world: World, top: str) -> None:
        self._world = world
        self._top = top
        self._by_path: dict[str, Edit] = {}

    def read(self, path: str) -> bytes | None:
        """The file with the edits so far, or None where there is none."""
        return self._edit_of(path, self._target_of(path)).new

    def write(self, path: str, data: bytes) -> None:
        """Create or rewrite a file. A link is followed."""
        self._set(path, self._target_of(path), data)

    def replace(self, path: str, data: bytes) -> None:
        """As `write`, but a link gives way to a file, and its target stays."""
        self._set(path, self._entry_of(path), data)

    def delete(self, path: str) -> None:
        """Of a link, only the link goes."""
        self._set(path, self._entry_of(path), None)

    @property
    def pending(self) -> list[Edit]:
        """Those that change something."""
        return [edit for edit in self._by_path.values() if self._changes(edit)]

    def preview(self) -> World:
        """The files as they will be after the edits so far."""
        return _Preview(self, self._world)

    def apply(self) -> None:
        transaction.apply(self._top, self.pending)

    @staticmethod
    def _changes(edit: Edit) -> bool:
        return edit.new != edit.old or os.path.islink(edit.path)

    def _entry_of(self, path: str) -> str:
        directory, name = os.path.split(path)
        return os.path.join(self._world.real_path(directory), name)

    def _target_of(self, path: str) -> str:
        """The file that the path leads to, where a link that is edited away leads no further."""
        path = self._entry_of(path)
        for _ in range(_MOST_LINKS):
            if path in self._by_path or not os.path.islink(path):
                break
            path = self._entry_of(os.path.join(os.path.dirname(path), os.readlink(path)))
        return path

    def _set(self, path: str, target: str, data: bytes | None) -> None:
        self._by_path[target] = Edit(target, self._edit_of(path, target).old, data)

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


class _Preview(World):
    """Listings are as on disk: no file that an edit creates or deletes is found through one."""

    def __init__(self, edits: Edits, world: World) -> None:
        super().__init__(world.environ)
        self.personal = world.personal
        self._edits = edits

    def _note(self, what: str, subject: str, value: str) -> str:
        """Nobody reads its record, which for a large fleet would take tens of megabytes."""
        return super()._note(what, subject, value) if what == REAL_PATH else value

    def _edit_of(self, path: str) -> Edit | None:
        return self._edits._by_path.get(self._edits._target_of(path))

    def kind(self, path: str) -> str:
        if edit := self._edit_of(path):
            return MISSING if edit.new is None else PLAIN_FILE
        return super().kind(path)

    def read(self, path: str, limit: int = limits.PROJECT_FILE_BYTES) -> bytes | None:
        edit = self._edit_of(path)
        return edit.new if edit else super().read(path, limit)

    def read_existing(self, path: str, limit: int = limits.PROJECT_FILE_BYTES) -> bytes:
        edit = self._edit_of(path)
        return edit.new or b"" if edit else super().read_existing(path, limit)
