"""Readers for each kind of version list. Each raises ValueError for what is not such a list."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

from tenv.errors import TenvError
from tenv.version import Version

_IN_TEXT = re.compile(r"(?<![0-9.])[0-9]+\.[0-9]+\.[0-9]+(?:-[0-9A-Za-z.-]+)?(?![0-9.+])")


@dataclass(frozen=True)
class Listing:
    versions: frozenset[Version] = frozenset()
    previews: frozenset[Version] = frozenset()  # marked as pre-releases, whatever their names say
    dates: dict[Version, datetime] = field(default_factory=dict)  # of publication, where listed

    def __or__(self, other: Listing) -> Listing:
        return Listing(
            self.versions | other.versions, self.previews | other.previews, self.dates | other.dates
        )

    def is_stable(self, version: Version) -> bool:
        return not version.pre and version not in self.previews


def parsed(names: Iterable[object]) -> frozenset[Version]:
    found = (Version.release(name) for name in names if isinstance(name, str))
    return frozenset(version for version in found if version)


def dated(pairs: Iterable[tuple[object, object]]) -> dict[Version, datetime]:
    """From names and ISO dates. What is neither is left out."""
    found = {}
    for name, date in pairs:
        with suppress(ValueError, OverflowError):
            if version := Version.release(str(name)):
                found[version] = datetime.fromisoformat(str(date)).astimezone(UTC)
    return found


def load_json(data: bytes) -> Any:
    try:
        return json.loads(data)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def objects(value: object) -> list[dict[str, Any]]:
    if not isinstance(value, list):
        raise ValueError("not an array")
    return [each for each in value if isinstance(each, dict)]


def member(value: object, name: str) -> Any:
    if not isinstance(value, dict) or name not in value:
        raise ValueError(f"no '{name}'")
    return value[name]


def tofudl_index(data: bytes) -> Listing:
    return Listing(parsed(each.get("id") for each in objects(member(load_json(data), "versions"))))


def hashicorp_index(data: bytes) -> Listing:
    versions = member(load_json(data), "versions")
    if not isinstance(versions, dict):
        raise ValueError("not an object")
    return Listing(parsed(versions))


def github_releases(data: bytes) -> Listing:
    releases = [each for each in objects(load_json(data)) if not each.get("draft")]
    return Listing(
        parsed(each.get("tag_name") for each in releases),
        parsed(each.get("tag_name") for each in releases if each.get("prerelease")),
        dated((each.get("tag_name"), each.get("published_at")) for each in releases),
    )


def git_refs(data: bytes) -> Listing:
    """Git's pkt-lines: four hex digits of length, which count themselves, then the line."""
    names = []
    at = 0
    while at < len(data):
        end = at + max(int(data[at : at + 4], 16), 4)
        if end > len(data):
            raise ValueError("cut short")
        line = data[at + 4 : end].partition(b"\0")[0].decode("utf-8", "replace").rstrip()
        names.append(line.partition(" refs/tags/")[2])
        at = end
    return Listing(parsed(names))


def html_page(data: bytes, selector: str = "a", part: str = "href") -> Listing:
    import warnings

    import bs4
    import soupsieve

    try:
        with warnings.catch_warnings(action="ignore"):
            elements = bs4.BeautifulSoup(data.decode("utf-8", "replace"), "html.parser").select(
                selector
            )
    except (soupsieve.SelectorSyntaxError, NotImplementedError):
        raise TenvError(f"the selector '{selector}' is not CSS", "correct remote.yaml") from None
    except (bs4.ParserRejectedMarkup, RecursionError):
        raise ValueError("not HTML") from None
    if part == "href":
        paths = (re.split(r"[?#]", str(each.get(part, "")))[0] for each in elements)
        names = (unquote(path).rstrip("/").rpartition("/")[2] for path in paths)
        return Listing(parsed(name.rpartition("_")[2] for name in names))
    texts = (each.get_text() if part == "#text" else str(each.get(part, "")) for each in elements)
    return Listing(parsed(match[0] for text in texts if (match := _IN_TEXT.search(text[:1000]))))
