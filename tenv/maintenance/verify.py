"""Whether the installed binaries are still what their receipts say."""

from __future__ import annotations

from dataclasses import dataclass

from tenv.errors import TenvError
from tenv.store import receipt
from tenv.store.layout import Store
from tenv.tools import TOOLS, Tool
from tenv.version import Version


@dataclass(frozen=True)
class Verdict:
    tool: Tool
    version: Version
    status: str  # ok, changed, missing, no-receipt, damaged-receipt or unreadable-receipt
    detail: str = ""

    @property
    def is_fault(self) -> bool:
        return self.status not in ("ok", "no-receipt")


def verify(store: Store) -> list[Verdict]:
    found = []
    for tool in TOOLS:
        for version in store.entries(tool):
            if status := _status(store, tool, version):
                found.append(Verdict(tool, version, *status))
    return found


def _status(store: Store, tool: Tool, version: Version) -> tuple[str, str] | None:
    binary = store.binary(tool, version)
    try:
        note = receipt.read(store.world, binary)
    except receipt.DamagedReceiptError as error:
        return "damaged-receipt", error.problem
    except TenvError as error:
        return "unreadable-receipt", str(error)
    if not store.has(tool, version):
        return ("missing", f"{binary} is gone or not executable") if note else None
    if note is None:
        return "no-receipt", "another program installed it, so there is nothing to compare"
    digest = receipt.sha256_of(binary)
    if digest != note.binary_sha256:
        return (
            "changed",
            f"{binary} has SHA-256 {digest}, but its receipt says {note.binary_sha256}",
        )
    return "ok", "unchanged, but it was not fully verified" if note.is_weak(tool, version) else ""
