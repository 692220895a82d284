"""`.terraform.lock.hcl`: which version of each provider a root runs."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tenv.hcl import scanner

_REST_OF_LINE = rb"[ \t]*((#|//).*)?\r?(\n|\Z)"


@dataclass(frozen=True)
class Provider:
    address: str  # as in registry.terraform.io/hashicorp/null
    version: str
    start: int  # of its block in the text, with its whole lines
    text: bytes
    hashes: bytes  # as they are written

    @property
    def host(self) -> str:
        return self.address.partition("/")[0]

    @property
    def name(self) -> str:
        """The same in every registry."""
        return self.address.partition("/")[2]

    def moved_to(self, host: str) -> bytes:
        """Its block for another registry, whose packages have other hashes."""
        text = self.text.replace(self.address.encode(), f"{host}/{self.name}".encode(), 1)
        hashes = rb"[ \t]*hashes[ \t]*=[ \t]*" + re.escape(self.hashes) + b"(%s)?" % _REST_OF_LINE
        return re.sub(hashes, b"", text, count=1) if self.hashes else text


def providers_in(data: bytes) -> list[Provider]:
    """Of UTF-8 text."""
    found = []
    for block in scanner.parse("", data).blocks("provider", labelled=True):
        version, hashes = block.attribute("version"), block.attribute("hashes")
        inside, end = block.span
        start = data.rfind(b"\n", 0, inside) + 1
        if rest := re.compile(_REST_OF_LINE).match(data, end):
            end = rest.end()
        written = hashes.source if hashes and isinstance(hashes.source, bytes) else b""
        number = (version and version.literal()) or ""
        found.append(Provider(block.label, number, start, data[start:end], written))
    return found
