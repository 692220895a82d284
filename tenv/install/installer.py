"""Installing a release: download, verify, unpack, publish."""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from tenv import messages
from tenv.errors import VerificationError
from tenv.install import background, unpack
from tenv.install.checksums import Proof
from tenv.install.releases import NoBuildError, Releases, explaining_deletion, first_available
from tenv.remote import assets, urls
from tenv.remote.assets import Asset, Platform
from tenv.remote.errors import RemoteError, UnreachableError
from tenv.remote.source import Source
from tenv.request import Request
from tenv.resolve.demand import Choice, Demand
from tenv.resolve.reasons import Typed
from tenv.resolve.root import Root
from tenv.shim import setup
from tenv.store import changes, receipt
from tenv.store.layout import Store
from tenv.store.receipt import Receipt
from tenv.tools import RAW, Tool
from tenv.version import Version
from tenv.world import World

Progress = Callable[[str, int, int | None], None]  # the file's name, bytes done and their total

_METHODS = {
    "pgp": "PGP signature and SHA-256",
    "cosign": "cosign signature and SHA-256",
    "pgp+cosign": "PGP and cosign signatures and SHA-256",
    "sha256": "SHA-256 only",
    "none": "nothing",
}


class Installed(NamedTuple):
    choice: Choice
    is_new: bool  # whether anything was fetched


class Installer:
    def __init__(self, releases: Releases, progress: Progress | None = None) -> None:
        self.releases = releases
        self._context = releases.context
        self._progress = progress
        self.platform = releases.platform()

    def satisfy(
        self, demand: Demand, *, may_be_recent: bool = False, needs_receipt: bool = False
    ) -> Installed:
        """Install the best release that fits.

        With `needs_receipt`, an installed binary must be shown to come from a download that the
        lock names.
        """
        tool = demand.tool

        def attempt(version: Version) -> Installed:
            locked = Root(self._context, demand.directory).hashes(tool, version)
            is_new = self._ensure(tool, version, locked, needs_receipt)
            binary = self._context.store.binary(tool, version)
            return Installed(Choice(demand, version, binary), is_new)

        candidates = self.releases.candidates(demand, may_be_recent=may_be_recent)
        return first_available(candidates, attempt)

    def install(self, choice: Choice) -> Installed:
        """The best release for a directory. What is installed serves if none can be listed."""
        try:
            return self.satisfy(choice.demand)
        except UnreachableError as error:
            is_typed = isinstance(choice.demand.reason, Typed)
            if is_typed or choice.demand.needed or not choice.version:
                raise
            messages.warn(f"{error.problem}; keeping {choice.demand.tool} {choice.version}")
            return self.provide(choice)

    def provide(self, choice: Choice, *, needs_receipt: bool = False) -> Installed:
        """Install what a directory lacks. What runs there today stays, though a newer one fits."""
        demand = choice.demand
        if choice.version:
            demand = demand.replace(request=Request(str(choice.version)))
        done = self.satisfy(demand, needs_receipt=needs_receipt)
        return Installed(done.choice.replace(demand=choice.demand), done.is_new)

    def _is_in_order(
        self, tool: Tool, version: Version, locked: dict[str, str], needs_receipt: bool
    ) -> bool:
        store = Store(World(), self._context.store.root)  # as it is now, not as first seen
        if not store.has(tool, version):
            return False
        binary = store.binary(tool, version)
        try:
            note = receipt.read(store.world, binary)
        except receipt.DamagedReceiptError:
            return False
        if not (note and note.archive_sha256):
            return not (locked and needs_receipt)
        if note.platform not in map(str, self.platform.with_emulated()):
            return False
        if locked:
            is_intact = not needs_receipt or note.binary_sha256 == receipt.sha256_of(binary)
            return note.fits(locked) and is_intact
        if note.is_weak(tool, version) and self.releases.validation == "signature":
            messages.warn(
                f"{tool} {version} was installed without full verification; "
                "to verify it, uninstall it and install it again"
            )
        return True

    def _ensure(
        self, tool: Tool, version: Version, locked: dict[str, str], needs_receipt: bool
    ) -> bool:
        if self._is_in_order(tool, version, locked, needs_receipt):
            return False
        store = self._context.store
        with changes.staging(store, tool, version) as stage:
            if self._is_in_order(tool, version, locked, needs_receipt):
                return False
            if os.path.exists(store.binary(tool, version)):
                wanted = "the one that tenv.lock names" if locked else f"a {self.platform} build"
                messages.warn(f"replacing {tool} {version}, which is not known to be {wanted}")
            archive = os.path.join(stage, "download")
            asset, note = self._fetch(tool, version, self.platform, archive, locked)
            draft = changes.draft_binary(store, tool, version, stage)
            note.binary_sha256 = unpack.extract(archive, note.archive_sha256, asset, draft)
            changes.publish(store, tool, version, draft, note)
        setup.add_companion(self._context.shims, tool)
        if asset.platform != self.platform:
            messages.info(f"{tool} {version} has no {self.platform} build; using {asset.platform}")
        self.releases.say_if_weakened(tool, version)
        checked = _METHODS[note.verification] + (", and the hash in tenv.lock" if locked else "")
        messages.info(f"installed {tool} {version} (verified: {checked})")
        return True

    def _fetch(
        self, tool: Tool, version: Version, target: Platform, path: str, locked: dict[str, str]
    ) -> tuple[Asset, Receipt]:
        """Download a verified asset to `path`. The signature is checked while it comes."""
        choices = self._choices(tool, version, target)
        if self.releases.validation == "none":
            hashes, proof = locked, background.start(lambda: Proof("sha256" if locked else "none"))
        else:
            checksums = self.releases.checksums(tool, version)
            hashes, proof = checksums.hashes, background.start(checksums.verify)
        choices = [asset for asset in choices if asset.name in hashes or not hashes]
        if not choices:
            proof.result()
            raise NoBuildError(
                f"{tool} {version} has no build for {target}",
                "choose another version, or another architecture with --arch",
            )
        if locked:
            choices = self._within_lock(choices, hashes, locked, proof)

        def report(name: str, done: int, total: int | None) -> None:
            if proof.done():
                proof.result()  # a bad signature stops the download
            if self._progress:
                self._progress(name, done, total)

        source = self.releases.source(tool)
        try:
            with explaining_deletion(tool, version):
                asset, url, digest = download_first(source, version, choices, path, report)
        except RemoteError:
            proof.result()  # or a forged checksum file could send a range to an older release
            raise
        proof.result()
        if hashes and digest != hashes[asset.name]:
            raise mismatch(url, digest, hashes[asset.name])
        return asset, Receipt(
            source=urls.shown(url),
            platform=str(asset.platform),
            asset=asset.name,
            archive_sha256=digest,
            binary_sha256="",
            verification=proof.result().method,
            signer=proof.result().signer,
        )

    def _choices(self, tool: Tool, version: Version, target: Platform) -> list[Asset]:
        remote = self.releases.source(tool).remote
        is_vendor = not (remote.url or remote.new_base_url)

        def is_dispreferred(asset: Asset) -> bool:
            if remote.install_mode == "mirror":  # such a mirror need hold nothing else
                return asset.kind != ".tar.gz"
            return is_vendor and asset.kind == RAW  # three times the size of an archive

        return [
            asset
            for each in target.with_emulated()
            for asset in sorted(assets.assets_for(tool, version, each), key=is_dispreferred)
        ]

    @staticmethod
    def _within_lock(
        choices: list[Asset], hashes: dict[str, str], locked: dict[str, str], proof: Future[Proof]
    ) -> list[Asset]:
        agreeing = [asset for asset in choices if locked.get(asset.name) == hashes[asset.name]]
        changed = [a for a in choices if a.name in locked and a not in agreeing]
        if changed or not agreeing:
            proof.result()
            raise VerificationError(
                f"the remote's {(changed or choices)[0].name} is not the one that tenv.lock names",
                "find out why the release changed; to accept it, delete that version's hashes "
                "from tenv.lock and run `tenv lock`",
            )
        return agreeing


def download_first(
    source: Source, version: Version, choices: list[Asset], path: str, progress: Progress | None
) -> tuple[Asset, str, str]:
    """The first asset that the remote holds, with its URL and its SHA-256."""
    missing = []
    for asset in choices:
        try:
            url = source.url(version, asset.name)
            report = partial(progress, asset.name) if progress else None
            return asset, url, source.fetcher.download(url, path, report)
        except RemoteError as error:
            if not error.may_be_absent:
                raise
            missing.append(error)
    raise missing[0]


def mismatch(url: str, found: str, expected: str) -> VerificationError:
    return VerificationError(
        f"the SHA-256 of {urls.shown(url)} is {found}, but should be {expected}",
        "nothing was kept; try again, and if it still fails tell whoever runs the remote",
    )
