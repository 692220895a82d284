"""What planning has to say beside its result. The command line shows it."""

from __future__ import annotations

from tenv.messages import DEBUG, INFO, WARN


class Notes:
    """Each is kept once, in the order in which they came up."""

    def __init__(self) -> None:
        self._levels: dict[str, int] = {}
        self._taken = 0

    def debug(self, text: str) -> None:
        self._levels.setdefault(text, DEBUG)

    def info(self, text: str) -> None:
        self._levels.setdefault(text, INFO)

    def warn(self, text: str) -> None:
        self._levels.setdefault(text, WARN)

    def take(self) -> list[tuple[int, str]]:
        """The new ones, each with its level."""
        new = [(level, text) for text, level in self._levels.items()][self._taken :]
        self._taken += len(new)
        return new
