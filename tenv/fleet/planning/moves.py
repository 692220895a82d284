"""One change to a root's version, as `lock`, `upgrade` and `migrate` report it."""

from __future__ import annotations

from dataclasses import dataclass

from tenv.resolve.reasons import OBSERVED, Reason, WroteState
from tenv.tools import Tool
from tenv.version import Version


class Phrase(Reason):
    """A reason that only people need to tell from another."""

    text: str = ""

    def __str__(self) -> str:
        return self.text


class Newest(Reason):
    def __str__(self) -> str:
        return "the newest release that is allowed"


@dataclass(frozen=True)
class Move:
    root: str  # as tenv.lock names it
    tool: Tool
    old: Version | None  # None for an addition
    new: Version | None  # None for a removal
    reason: Reason
    basis: str | None  # None for a removal

    @property
    def is_downgrade(self) -> bool:
        return bool(self.old and self.new and self.new < self.old)

    @property
    def is_correction(self) -> bool:
        """Whether the lock only comes to say what runs already."""
        return self.basis == OBSERVED or isinstance(self.reason, WroteState)

    @property
    def is_large(self) -> bool:
        """Whether state that one of the two writes may be unreadable to the other."""
        if not (self.tool.is_engine and self.new):
            return False
        return self.old is None or self.old.minor != self.new.minor

    def fields(self) -> dict[str, object]:
        """Its row in JSON output."""
        return {
            "path": self.root,
            "tool": self.tool.name,
            "from": self.old and str(self.old),
            "to": self.new and str(self.new),
            "reason": self.reason.brief,
        }

    def __str__(self) -> str:
        step = f"{self.root}: {self.tool} {self.old or '(none)'} -> {self.new or '(none)'}"
        return f"{step} (a downgrade)" if self.is_downgrade else step


@dataclass(frozen=True)
class EngineMove(Move):
    """`old` is a version of `old_tool`."""

    old_tool: Tool | None = None

    @property
    def is_downgrade(self) -> bool:
        return False  # the two engines' numbers do not compare

    @property
    def is_large(self) -> bool:
        return False

    def fields(self) -> dict[str, object]:
        return super().fields() | {"from_tool": self.old_tool and self.old_tool.name}

    def __str__(self) -> str:
        return f"{self.root}: {self.old_tool} {self.old or '(none)'} -> {self.tool} {self.new}"
