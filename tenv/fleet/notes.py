"""What planning has to say beside its result. The command line shows it."""

from __future__ import annotations

from tenv.messages import DEBUG, INFO, WARN


class Notes:
    """Each is kept once, in the order in which they came up."""

    def __init__(self) -> None:
        self._notes: dict[tuple[int, str], None] = {}
        self._taken = 0

    def debug(self, text: str) -> None:
        self._notes.setdefault((DEBUG, text))

    def info(self, text: str) -> None:
        self._notes.setdefault((INFO, text))

    def warn(self, text: str) -> None:
        self._notes.setdefault((WARN, text))

    def take(self) -> list[tuple[int, str]]:
        """The new ones, each with its level."""
        new = list(self._notes)[self._taken :]
        self._taken += len(new)
        return new
