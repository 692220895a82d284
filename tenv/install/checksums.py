"""A release's checksum file, and the signatures that vouch for it."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tenv import settings
from tenv.errors import TenvError, VerificationError
from tenv.formats.text import decode
from tenv.install import background, cosign, keys, pgp
from tenv.install.pgp_facts import BadSignatureError
from tenv.remote import assets, urls
from tenv.remote.errors import NotFoundError, RemoteError
from tenv.remote.source import Source
from tenv.store.layout import Store
from tenv.version import Version

_LINE = re.compile(r"([0-9a-fA-F]{64})[ \t]+\*?(\S.*)")
_DISTRUST = "nothing was kept; tell whoever runs the remote"


def parse(data: bytes) -> dict[str, str]:
    """The SHA-256 of each file, by its whole name. Raises ValueError."""
    hashes: dict[str, str] = {}
    for line in decode(data).split("\n"):
        if match := _LINE.fullmatch(line.strip()):
            digest, name = match[1].lower(), match[2].removeprefix("./")
            if hashes.setdefault(name, digest) != digest:
                raise ValueError(f"it has two hashes for {name[:100]}")
    if not hashes:
        raise ValueError("it holds no SHA-256")
    return hashes


@dataclass
class Proof:
    """How a checksum file was verified, with the files that let another do the same."""

    method: str = "sha256"
    signer: str = ""
    files: dict[str, bytes] = field(default_factory=dict)
    key: bytes = b""
    signed_at: datetime | None = None


class Checksums:
    """Fetches at once. Nothing in `hashes` is to be trusted until `verify` has returned."""

    def __init__(
        self, store: Store, source: Source, version: Version, *, signed: bool, key_file: str
    ) -> None:
        self._store, self._source, self._version = store, source, version
        self._world = world = store.world
        self._tool = tool = source.tool
        self._key_file = key_file or world.environ.get(tool.key_variable, "")
        self.name = assets.checksums_name(tool, version)
        if version < tool.checksums_since:
            raise VerificationError(
                f"{tool} {version} was published without checksums, so it cannot be verified",
                "pass --skip-sha to install it unverified",
            )
        has_pgp = bool(signed and tool.signing and tool.signing.since <= version)
        self._scheme = cosign.scheme_of(tool, version) if signed else None
        self._cosign = self._cosign_program(has_pgp)
        self._signature = background.start(self._fetch_signature) if has_pgp else None
        self._keys = background.start(self._fetch_first_key) if has_pgp else None

        url = source.url(version, self.name)
        self.place = urls.shown(url)
        reply = source.fetcher.get(url)
        self.data, self.modified = reply.data, reply.modified
        try:
            self.hashes = parse(self.data)
        except ValueError as error:
            problem = f"{self.place} is not a checksum file ({error})"
            raise VerificationError(problem, "check the remote's URL and login") from None

    def _cosign_program(self, has_pgp: bool) -> str:
        tool, version = self._tool, self._version
        if self._scheme and tool.is_engine and not has_pgp:
            return cosign.program(self._world, f"{tool} {version} has no PGP signature")
        if self._scheme and settings.switch(self._world, "TENV_COSIGN"):
            return cosign.program(self._world, "TENV_COSIGN is set")
        return ""

    def verify(self) -> Proof:
        proof = Proof(files={self.name: self.data})
        if self._signature:
            self._verify_pgp(proof)
        if self._cosign:
            self._verify_cosign(proof)
        return proof

    def _fetch_signature(self) -> bytes:
        assert self._tool.signing
        return self._first_of([self.name + suffix for suffix in self._tool.signing.suffixes])

    def _first_of(self, names: list[str]) -> bytes:
        for name in names:
            try:
                return self._source.fetch(self._version, name)
            except RemoteError as error:
                if not error.may_be_absent:
                    raise
                problem = error.problem
        if self._scheme and self._scheme.is_deprecated:
            raise VerificationError(
                f"{self._tool} {self._version} has no cosign signature ({problem}), "
                "and tenv does not check GitHub's attestations",
                "pass --skip-signature to check only the SHA-256",
            )
        raise VerificationError(
            f"{self._tool} {self._version} is a signed release, but {problem}",
            "add the signature to the remote, or pass --skip-signature to check only the SHA-256",
        )

    def _fetch_first_key(self) -> Iterator[keys.Key]:
        found = keys.candidates(self._store, self._source, self._version, self._key_file)
        return itertools.chain([next(found)], found)

    def _verify_pgp(self, proof: Proof) -> None:
        assert self._signature and self._keys and self._tool.signing
        signature = self._signature.result()
        for key in self._keys.result():
            try:
                signed = pgp.verify(self.data, signature, key.data, key.fingerprint)
            except BadSignatureError as error:
                problem = f"the signature of {self.place} {error} (key from {key.place})"
                continue
            keys.remember(self._store, self._tool, key)
            proof.method, proof.key = "pgp", key.data
            proof.signer = signed.primary
            proof.signed_at = datetime.fromtimestamp(signed.time, UTC)
            proof.files |= {self.name + each: signature for each in self._tool.signing.suffixes}
            return
        raise VerificationError(problem, _DISTRUST)

    def _verify_cosign(self, proof: Proof) -> None:
        assert self._scheme
        signatures = {name: self._first_of([name]) for name in self._scheme.files}
        key = b""
        if not self._scheme.identity and self._key_file:
            key = keys.named_key(self._source, self._key_file).data
        elif not self._scheme.identity:
            try:
                key = proof.files[cosign.KEY_ASSET] = self._source.fetch(
                    self._version, cosign.KEY_ASSET
                )
            except NotFoundError as error:
                next_step = f"name the key of {self._tool} with --key-file"
                raise TenvError(error.problem, next_step) from None
            cosign.check_pinned_key(self._tool, self._scheme, key)
        if why := cosign.objection(self._cosign, self._scheme, self.data, signatures, key):
            problem = f"cosign does not accept the signature of {self.place} ({why})"
            raise VerificationError(problem, _DISTRUST)
        proof.method = "pgp+cosign" if proof.method == "pgp" else "cosign"
        proof.files |= signatures
