"""Finding the public key that a signature is checked with."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tenv import files
from tenv.errors import TenvError
from tenv.remote import urls
from tenv.remote.errors import RemoteError
from tenv.remote.source import Source
from tenv.store import cache
from tenv.store.layout import Store
from tenv.tools import Tool
from tenv.version import Version

# Anyone can publish there, which is safe: only the pinned fingerprint counts.
_KEY_SERVERS = (
    "https://keyserver.ubuntu.com/pks/lookup?op=get&options=mr&search=0x{fingerprint}",
    "https://keys.openpgp.org/vks/v1/by-fingerprint/{fingerprint}",
)


@dataclass(frozen=True)
class Key:
    data: bytes
    place: str
    fingerprint: str | None  # the one that must sign; None for a key that the user named


def remember(store: Store, tool: Tool, key: Key) -> None:
    """Also beside the tool's versions, if it has any, since that is what a CI job's cache keeps."""
    if not key.fingerprint:
        return
    if cache.load(_cache_name(key.fingerprint)) != key.data:
        cache.save(_cache_name(key.fingerprint), key.data)
    if _stored(store, tool) != key.data:
        with suppress(OSError):
            files.replace(str(_store_path(store, tool)), key.data, durable=False)


def _store_path(store: Store, tool: Tool) -> Path:
    return Path(store.folder(tool), "signing-key.asc")


def _stored(store: Store, tool: Tool) -> bytes | None:
    with suppress(OSError):
        if (path := _store_path(store, tool)).is_file():
            return path.read_bytes()
    return None


def _cache_name(fingerprint: str) -> str:
    return f"keys/{fingerprint}.asc"


def named_key(source: Source, name: str) -> Key:
    url = urls.checked(name, "the key's location", may_be_path=True)
    if "://" in name:
        return Key(source.fetcher.get(url).data, urls.shown(url), None)
    try:
        return Key(Path(name).expanduser().read_bytes(), name, None)
    except OSError as error:
        problem = f"cannot read the key file {name} ({error.strerror})"
        raise TenvError(problem, "check its path") from None


def candidates(store: Store, source: Source, version: Version, name: str) -> Iterator[Key]:
    """Each is fetched only when those before it have failed. Raises where there is none."""
    if name:
        yield named_key(source, name)
        return
    tool = source.tool
    assert tool.signing
    fingerprint = tool.signing.fingerprint
    kept = {_stored(store, tool): "the store", cache.load(_cache_name(fingerprint)): "the cache"}
    yield from (Key(data, place, fingerprint) for data, place in kept.items() if data)
    found = any(kept)
    problems = []
    for url in _urls(source, version):
        try:
            key = Key(source.fetcher.get(url).data, urls.shown(url), fingerprint)
        except RemoteError as error:
            problems.append(error.problem)
        else:
            found = True
            yield key
    if not found:
        raise TenvError(
            f"cannot get the signing key of {tool}: {', and '.join(problems)}",
            f"put it at keys/{fingerprint}.asc on your remote, "
            f"or name a copy in {tool.key_variable}",
        )


def _urls(source: Source, version: Version) -> Iterator[str]:
    signing = source.tool.signing
    assert signing
    if own := source.own_key_url(signing.fingerprint):
        yield own
    if signing.key_asset:
        with suppress(RemoteError):  # an API may not list it
            yield source.url(version, signing.key_asset)
    if not source.remote.is_sealed:
        yield signing.key_url
        yield from (url.format(fingerprint=signing.fingerprint) for url in _KEY_SERVERS)
