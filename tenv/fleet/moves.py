"""One change to a root's version, as `lock`, `upgrade` and `migrate` report it."""

from __future__ import annotations

from dataclasses import dataclass

from tenv.tools import Tool
from tenv.version import Version


@dataclass(frozen=True)
class Move:
    root: str  # as tenv.lock names it
    tool: Tool
    old: Version | None  # None for an addition
    new: Version | None  # None for a removal
    reason: str = ""

    @property
    def is_downgrade(self) -> bool:
        return bool(self.old and self.new and self.new < self.old)

    @property
    def is_large(self) -> bool:
        """Whether state that one of the two writes may be unreadable to the other."""
        if not (self.tool.is_engine and self.new):
            return False
        return self.old is None or self.old.numbers[:2] != self.new.numbers[:2]

    def fields(self) -> dict[str, object]:
        """Its row in JSON output."""
        return {
            "path": self.root,
            "tool": self.tool.name,
            "from": self.old and str(self.old),
            "to": self.new and str(self.new),
            "reason": self.reason,
        }

    def __str__(self) -> str:
        step = f"{self.root}: {self.tool} {self.old or '(none)'} -> {self.new or '(none)'}"
        return f"{step} (a downgrade)" if self.is_downgrade else step
