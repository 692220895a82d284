"""Writing a static tree of verified releases, in the vendors' layout."""

from __future__ import annotations

import html
import json
import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from tenv import files, messages
from tenv.errors import TenvError, VerificationError
from tenv.install import cosign
from tenv.install.checksums import Checksums, Proof
from tenv.install.installer import Progress, download_first, mismatch
from tenv.install.releases import NoBuildError, Releases, first_available
from tenv.remote import assets, formats
from tenv.remote.assets import Asset, Platform
from tenv.remote.config import Remote
from tenv.remote.errors import RemoteError
from tenv.remote.source import Source
from tenv.resolve.demand import Demand
from tenv.resolve.root import Root
from tenv.store import foreign, locks, receipt
from tenv.tools import HASHICORP_LAYOUT, Tool
from tenv.version import Version

_PARTIAL = ".tenv-download.tmp"
_START_OF_AN_INDEX = rb'<!DOCTYPE html>\n<title>.*</title>\n<ul>\n|\{\n "name": ".*",\n "version'


class Mirror:
    def __init__(
        self, releases: Releases, top: Path, platforms: list[Platform], progress: Progress | None
    ) -> None:
        self.top = top.absolute()
        self.fetched = 0
        self._releases = releases
        self._platforms = platforms
        self._progress = progress

    def add(self, demands: list[Demand]) -> list[tuple[Tool, Version]]:
        added = []
        with locks.held(str(self.top / ".lock"), str(self.top)):
            for demand in {(d.tool, d.wanted): d for d in demands}.values():
                candidates = self._releases.candidates(demand)
                version = first_available(candidates, partial(self._add, demand))
                added.append((demand.tool, version))
        return list(dict.fromkeys(added))

    def _add(self, demand: Demand, version: Version) -> Version:
        tool = demand.tool
        checksums, proof = self._verified(tool, version)
        locked = Root(self._releases.context, demand.directory).hashes(tool, version)
        wanted = [_asset(tool, version, target, checksums) for target in self._platforms]
        directory = self.top / assets.release_path(tool, version)
        for choices in wanted:
            for asset in choices if locked else ():
                if locked.get(asset.name) != checksums.hashes[asset.name]:
                    problem = f"the remote's {asset.name} is not the one that tenv.lock names"
                    raise VerificationError(problem, "find out why the release changed")
            self._place(tool, version, choices, checksums, directory)
        if proof.key:
            _write(self.top / "keys" / f"{proof.signer}.asc", proof.key)
        for name, data in proof.files.items():
            _write(directory / name, data)
        if date := checksums.modified:  # all that dates an unsigned release on a mirror
            with suppress(OSError):
                os.utime(directory / checksums.name, (date.timestamp(), date.timestamp()))
        self._releases.say_if_weakened(tool, version)
        self._index(tool)
        return version

    def _verified(self, tool: Tool, version: Version) -> tuple[Checksums, Proof]:
        """From the mirror itself where a signature vouches for its copy; else from the remote."""
        context = self._releases.context
        local = Remote(tool, self.top.as_uri(), is_sealed=True)
        with suppress(TenvError):
            checksums = self._releases.checksums(
                tool, version, Source(context.world, local, self._releases.options)
            )
            if (proof := checksums.verify()).method != "sha256":
                return checksums, proof
        checksums = self._releases.checksums(tool, version)
        proof = checksums.verify()
        scheme = cosign.scheme_of(tool, version)
        # Whoever checks with cosign needs these, and the Go tenv always asks for them.
        names = list(scheme.files) if scheme else []
        names += [cosign.KEY_ASSET] if scheme and not scheme.identity else []
        for name in set(names) - proof.files.keys():
            with suppress(RemoteError):
                proof.files[name] = self._releases.source(tool).fetch(version, name)
        return checksums, proof

    def _place(
        self, tool: Tool, version: Version, choices: list[Asset], sums: Checksums, directory: Path
    ) -> None:
        for asset in choices:
            path = directory / asset.name
            if path.is_file() and receipt.sha256_of(str(path)) == sums.hashes[asset.name]:
                return
        draft = str(self.top / _PARTIAL)
        try:
            asset, url, digest = download_first(
                self._releases.source(tool), version, choices, draft, self._progress
            )
            if digest != sums.hashes[asset.name]:
                raise mismatch(url, digest, sums.hashes[asset.name])
            directory.mkdir(parents=True, exist_ok=True)
            os.replace(draft, directory / asset.name)
        finally:
            files.remove(draft)
        self.fetched += 1
        messages.debug(f"added {asset.name} of {tool} {version}")

    def _index(self, tool: Tool) -> None:
        parent = self.top / assets.releases_path(tool)
        held = {
            version: directory
            for version in sorted(formats.parsed(each.name for each in parent.iterdir()))
            for directory in [self.top / assets.release_path(tool, version)]
            if (directory / assets.checksums_name(tool, version)).is_file()
        }
        _write_page(parent, [f"{directory.name}/" for directory in held.values()])
        for directory in held.values():
            names = (path.name for path in directory.glob("[!.]*"))
            _write_page(directory, sorted(name for name in names if not name.startswith("index.")))
        if tool.layout == HASHICORP_LAYOUT:
            entries = {str(v): _release_entry(tool, v, directory) for v, directory in held.items()}
            _write_json(parent, {"name": tool.name, "versions": entries})
            for version, directory in held.items():
                _write_json(directory, entries[str(version)])


def _asset(tool: Tool, version: Version, target: Platform, checksums: Checksums) -> list[Asset]:
    for each in target.with_emulated():
        if found := [
            a for a in assets.assets_for(tool, version, each) if a.name in checksums.hashes
        ]:
            return found
    raise NoBuildError(f"{tool} {version} has no build for {target}", "leave that platform out")


def _release_entry(tool: Tool, version: Version, directory: Path) -> dict[str, object]:
    """As in HashiCorp's index. Its readers put their mirror in the place of the vendor's site."""
    site = f"{tool.site}/{assets.release_path(tool, version)}"
    common = {"name": tool.name, "version": str(version)}
    checksums = assets.checksums_name(tool, version)
    builds = [
        common | {"os": asset.platform.system, "arch": asset.platform.arch}
        | {"filename": asset.name, "url": f"{site}/{asset.name}"}
        for asset in assets.all_assets(tool, version)
        if (directory / asset.name).is_file()
    ]  # fmt: skip
    return {
        **common,
        "shasums": checksums,
        "shasums_signature": f"{checksums}.sig",
        "builds": builds,
    }


def _write(path: Path, data: bytes) -> None:
    if not (path.is_file() and path.read_bytes() == data):
        path.parent.mkdir(parents=True, exist_ok=True)
        files.replace(str(path), data)


def _write_index(path: Path, data: bytes) -> None:
    if os.path.lexists(path) and not foreign.starts_like(str(path), _START_OF_AN_INDEX):
        foreign.keep(str(path))
    _write(path, data)


def _write_json(directory: Path, value: object) -> None:
    _write_index(directory / "index.json", json.dumps(value, indent=1).encode() + b"\n")


def _write_page(directory: Path, names: list[str]) -> None:
    links = "".join(f'<li><a href="{name}">{name}</a></li>\n' for name in map(html.escape, names))
    page = f"<!DOCTYPE html>\n<title>{html.escape(directory.name)}</title>\n<ul>\n{links}</ul>\n"
    _write_index(directory / "index.html", page.encode(errors="replace"))
