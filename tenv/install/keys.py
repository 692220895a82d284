"""Finding the public key that a signature is checked with."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tenv.errors import TenvError
from tenv.remote import cache, urls
from tenv.remote.errors import RemoteError
from tenv.remote.source import Source
from tenv.tools import Signing


@dataclass(frozen=True)
class Key:
    data: bytes
    place: str
    fingerprint: str | None  # the one that must sign; None for a key that the user named

    def remember(self) -> None:
        if self.fingerprint and cache.load(_cache_name(self.fingerprint)) != self.data:
            cache.save(_cache_name(self.fingerprint), self.data)


def _cache_name(fingerprint: str) -> str:
    return f"keys/{fingerprint}.asc"


def named_key(source: Source, name: str) -> Key:
    url = urls.checked(name, "the key's location", may_be_path=True)
    if "://" in name:
        return Key(source.client.get(url).data, urls.shown(url), None)
    try:
        return Key(Path(name).expanduser().read_bytes(), name, None)
    except OSError as error:
        problem = f"cannot read the key file {name} ({error.strerror})"
        raise TenvError(problem, "check its path") from None


def candidates(source: Source, signing: Signing, name: str) -> Iterator[Key]:
    """Each is fetched only when those before it have failed. Raises where there is none."""
    if name:
        yield named_key(source, name)
        return
    if cached := cache.load(_cache_name(signing.fingerprint)):
        yield Key(cached, "the cache", signing.fingerprint)
    found = bool(cached)
    for url in source.key_urls(signing.fingerprint, signing.key_url):
        try:
            key = Key(source.client.get(url).data, urls.shown(url), signing.fingerprint)
        except RemoteError as error:
            problem = error.problem
        else:
            found = True
            yield key
    if not found:
        raise TenvError(
            f"cannot get the signing key of {source.tool}: {problem}",
            f"put it at keys/{signing.fingerprint}.asc on your remote, "
            f"or name a copy in {source.tool.key_variable}",
        )
