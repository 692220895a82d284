"""The note beside each binary: where it came from and how it was verified."""

from __future__ import annotations

import os

from tenv.formats.text import FileError, Origin, check_format
from tenv.tools import Tool
from tenv.version import Version
from tenv.world import World

FILE_NAME = "receipt.json"
FORMAT = 1

_FIELDS = ("source", "platform", "asset", "archive_sha256", "binary_sha256", "verification")


class Receipt:
    def __init__(
        self,
        *,
        source: str,
        platform: str,
        asset: str,
        archive_sha256: str,
        binary_sha256: str,
        verification: str,
        signer: str = "",
    ) -> None:
        self.source = source
        self.platform = platform
        self.asset = asset  # empty for a linked binary, as is the archive's hash
        self.archive_sha256 = archive_sha256
        self.binary_sha256 = binary_sha256
        self.verification = verification  # pgp, cosign, pgp+cosign, sha256, none or linked
        self.signer = signer

    def to_bytes(self) -> bytes:
        import json

        return json.dumps({"format": FORMAT, **vars(self)}, indent=2).encode() + b"\n"

    def is_weak(self, tool: Tool, version: Version) -> bool:
        """Whether less was checked than the vendor makes possible."""
        is_signed = tool.is_engine or (tool.signing and tool.signing.since <= version)
        return self.verification in ("none", "linked", "sha256" if is_signed else "")

    def fits(self, hashes: dict[str, str]) -> bool:
        """Whether the download is one of those that a lock names."""
        return self.archive_sha256 in hashes.values()


UNFINISHED = Receipt(
    source="an install that did not finish",
    platform="",
    asset="",
    archive_sha256="unknown",
    binary_sha256="unknown",
    verification="none",
)


class DamagedReceiptError(FileError):
    """The receipt is there, but says nothing that can be used."""


def path_beside(binary: str) -> str:
    return os.path.join(os.path.dirname(binary), FILE_NAME)


def read(world: World, binary: str) -> Receipt | None:
    """None for a binary that another program installed."""
    path = path_beside(binary)
    data = world.read(path)
    if data is None:
        return None
    import json

    try:
        table = json.loads(data)
        check_format(table["format"], FORMAT, Origin(path))
        fields = {name: str(table[name]) for name in _FIELDS}
    except (ValueError, KeyError, TypeError, RecursionError):
        raise DamagedReceiptError(
            Origin(path), "the receipt is damaged", "uninstall that version and install it again"
        ) from None
    return Receipt(**fields, signer=str(table.get("signer", "")))


def contradicts(world: World, binary: str, hashes: dict[str, str]) -> bool:
    """Whether the binary is known to come from a download other than these."""
    data = world.read(path_beside(binary))
    if data is None:
        return False
    # Importing json would add half to a shim's time, and is needless for a receipt as we write it.
    start, _, rest = data.partition(b'\n  "archive_sha256": "')
    is_plain = start.startswith(b'{\n  "format": 1,') and rest.rstrip().endswith(b"\n}")
    if is_plain and os.fsdecode(rest.partition(b'"')[0]) in hashes.values():
        return False
    note = read(world, binary)
    return bool(note and note.archive_sha256 and not note.fits(hashes))


def sha256_of(path: str) -> str:
    import hashlib

    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
