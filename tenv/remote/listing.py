"""The versions that a remote has, by way of a cache that outlives rate limits and outages."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from tenv import limits, messages
from tenv.remote import assets, formats, urls
from tenv.remote.config import GITHUB_API
from tenv.remote.errors import NotFoundError, RemoteError, UnreachableError
from tenv.remote.formats import Listing
from tenv.remote.source import Source
from tenv.store import cache
from tenv.tools import HASHICORP_LAYOUT

FORMAT = 1
RECENT_SECONDS = 3600

_RESULT_CAP_STATUS = 422


@dataclass(frozen=True)
class _Copy:
    listing: Listing
    url: str = ""  # the one that the ETag is for
    etag: str = ""
    time: float = 0


def recent(source: Source) -> Listing | None:
    """A copy young enough for auto-install to go by."""
    copy = _load(source)
    return copy.listing if copy and 0 <= time.time() - copy.time < RECENT_SECONDS else None


def current(source: Source) -> Listing:
    """Revalidated with the remote; or, where that cannot be reached, the last copy."""
    old = _load(source)
    errors: list[RemoteError] = []
    for way in _Ways(source, old).in_order():
        try:
            copy = way(errors)
        except RemoteError as error:
            errors.append(error)
            continue
        if copy:
            _save(source, copy)
            return copy.listing
    if old and isinstance(errors[0], UnreachableError):
        day = time.strftime("%Y-%m-%d %H:%M", time.localtime(old.time))
        messages.warn(f"{errors[0].problem}; using the stale list of {source.tool} from {day}")
        return old.listing
    raise errors[0]


class _Ways:
    """Each way gets the failures of those before it, and gives None where it does not apply."""

    def __init__(self, source: Source, old: _Copy | None) -> None:
        self._source = source
        self._old = old

    def in_order(self) -> list[Callable[[list[RemoteError]], _Copy | None]]:
        remote, tool = self._source.remote, self._source.tool
        base, mode = remote.list_url or remote.url, remote.list_mode
        is_api = base.startswith(GITHUB_API) or base.endswith(f"/repos/{tool.repository}/releases")
        site = remote.list_url or remote.site
        parent = urls.below(site, assets.releases_path(tool))
        page = partial(formats.html_page, selector=remote.selector, part=remote.part)
        html = [partial(self._file, urls.below(parent, ""), page, is_page=True)]
        if remote.list_url:  # it may also be the page itself
            html.append(partial(self._file, remote.list_url, page, is_page=True, if_missing=True))

        if mode == "mirror":
            index = base or tool.tofudl_index
            index = index if ".json" in index else urls.below(index, "api.json")
            return [partial(self._file, index, formats.tofudl_index)]
        if mode == "html":
            return [*html]
        if tool.layout == HASHICORP_LAYOUT:
            api = partial(self._file, urls.below(parent, "index.json"), formats.hashicorp_index)
            return [api] if mode or site == tool.site else [*html, api]
        if base and not mode and not is_api:
            return [*html]
        if tool.tofudl_index and not base and not mode:
            index_file = partial(self._file, tool.tofudl_index, formats.tofudl_index)
            return [index_file, self._releases, self._tags]
        return [self._releases, self._tags]

    def _etag(self, url: str) -> str:
        return self._old.etag if self._old and self._old.url == urls.shown(url) else ""

    def _file(
        self,
        url: str,
        reader: Callable[[bytes], Listing],
        errors: list[RemoteError],
        *,
        is_page: bool = False,
        if_missing: bool = False,
    ) -> _Copy | None:
        if if_missing and not isinstance(errors[-1], NotFoundError):
            return None
        fetcher = self._source.fetcher
        reply = fetcher.get(url, limits.LIST_BYTES, etag=self._etag(url), is_page=is_page)
        if reply.status == 304:
            return self._old
        return _Copy(_nonempty(url, _read(url, reader, reply.data)), urls.shown(url), reply.etag)

    def _releases(self, errors: list[RemoteError]) -> _Copy | None:
        url = self._source.github.releases
        listing, etag = Listing(), None
        try:
            for reply in self._source.github.pages(url, self._etag(url)):
                if reply.status == 304:  # new releases come on the first page
                    return self._old
                listing |= _read(url, formats.github_releases, reply.data)
                etag = reply.etag if etag is None else etag
        except RemoteError as error:
            if error.status != _RESULT_CAP_STATUS or not listing.versions:
                raise
            listing |= self._older_tags(listing)
        return _Copy(_nonempty(url, listing), urls.shown(url), etag or "")

    def _older_tags(self, listed: Listing) -> Listing:
        try:
            tags = self._all_tags()
        except RemoteError as error:
            messages.warn(f"GitHub lists only its newest releases, and {error.problem}")
            return Listing()
        newest = max(listed.versions)
        return Listing(frozenset(version for version in tags.versions if version < newest))

    def _all_tags(self) -> Listing:
        url = self._source.github.refs_url(self._source.tool.repository)
        data = self._source.fetcher.get(url, limits.LIST_BYTES).data
        return _nonempty(url, _read(url, formats.git_refs, data))

    def _tags(self, errors: list[RemoteError]) -> _Copy | None:
        if not isinstance(errors[-1], UnreachableError):
            return None
        tags = self._all_tags()
        messages.info(f"{errors[-1].problem}; using the repository's git tags instead")
        return _Copy(replace(self._old.listing, versions=tags.versions) if self._old else tags)


def _read(url: str, reader: Callable[[bytes], Listing], data: bytes) -> Listing:
    try:
        return reader(data)
    except ValueError as error:
        raise _unreadable(url, str(error)) from None


def _nonempty(url: str, listing: Listing) -> Listing:
    if not listing.versions:
        raise _unreadable(url, "it names no version, and may be a login page")
    return listing


def _unreadable(url: str, why: str) -> RemoteError:
    return RemoteError(
        f"could not read the list at {urls.shown(url)} ({why})",
        "check the remote's URL, login and list mode, or ask for an exact version",
    )


def _cache_name(source: Source) -> str:
    remote = source.remote
    places = map(urls.shown, (remote.url, remote.list_url))
    key = "\n".join([*places, remote.list_mode, remote.selector, remote.part])
    digest = hashlib.sha256(key.encode(errors="replace")).hexdigest()[:16]
    return f"{cache.LISTS}/{source.tool.name}-{digest}.json"


def _load(source: Source) -> _Copy | None:
    try:
        table = formats.load_json(cache.load(_cache_name(source)) or b"")
        dates = formats.dated(dict(table.get("dates", {})).items())
        listing = Listing(
            formats.parsed(table["versions"]), formats.parsed(table["previews"]), dates
        )
        etag = str(table["etag"]) if "dates" in table else ""  # or a 304 would never bring them
        copy = _Copy(listing, str(table["url"]), etag, float(table["time"]))
        return copy if table["format"] == FORMAT and listing.versions else None
    except (ValueError, KeyError, TypeError):
        return None


def _save(source: Source, copy: _Copy) -> None:
    table = {
        "format": FORMAT,
        "url": copy.url,
        "etag": copy.etag,
        "time": time.time(),
        "versions": [str(version) for version in sorted(copy.listing.versions)],
        "previews": [str(version) for version in sorted(copy.listing.previews)],
        "dates": {str(version): date.isoformat() for version, date in copy.listing.dates.items()},
    }
    cache.save(_cache_name(source), json.dumps(table).encode())
