"""The parts of a unit's `source`, and what `--source` and `--source-map` make of it."""

from __future__ import annotations

import os

from tenv.frozen import Frozen


class OtherSource(Frozen):
    source: str
    pairs: str  # a line for each `URL=REPLACEMENT`
    is_whole: bool  # in a run over many units, and for a dependency, `source` is only a base

    def in_place_of(self, own: str) -> str:
        """Empty where the unit keeps its own, which may be none."""
        address, inner = split(own)
        base = split(self.source)[0]
        if not base:
            pairs = (pair.partition("=") for pair in self.pairs.split("\n"))
            base = next((new for old, _, new in pairs if old == address), "")
        name = address.rpartition("/")[2].partition(".")[0]
        return f"{base.rstrip('/')}//{inner or name}" if own and base else ""


def split(source: str) -> tuple[str, str]:
    """What is fetched, and the directory after its `//`. Any query is dropped."""
    scheme, separator, rest = source.partition("?")[0].rpartition("://")
    address, _, inner = rest.partition("//")
    return scheme + separator + address, inner


def as_url(address: str, directory: str) -> str:
    """As Terragrunt spells it out, for the usual kinds of source."""
    getter, _, bare = address.rpartition("::")
    if bare.startswith("git@"):
        return "git::ssh://" + bare.replace(":", "/", 1)
    short = bare.removeprefix("https://")
    if not getter and short.startswith(("github.com/", "gitlab.com/")):
        return f"git::https://{short.removesuffix('.git')}.git"
    if "://" in bare:
        return address
    return "file://" + os.path.normpath(os.path.join(directory, bare))
