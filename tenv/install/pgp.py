"""Whether a PGP signature counts. The two verifiers report facts, and this judges them alike."""

from __future__ import annotations

import os
from dataclasses import dataclass

from tenv.resolve import system
from tenv.world import World

_WEAK_HASHES = (1, 2)  # MD5 and SHA-1
_POSIX_LAYERS = ("msys-2.0.dll", "cygwin1.dll")


class BadSignatureError(Exception):
    """The message says why, as a clause about the signature."""


@dataclass(frozen=True)
class KeyState:
    created: int
    expires: int | None
    is_revoked: bool


@dataclass(frozen=True)
class Signed:
    """A signature that is mathematically good."""

    primary: str  # the fingerprint of the signer's primary key
    time: int
    hash_algorithm: int
    keys: tuple[KeyState, ...]  # the primary key, and the subkey if one signed


def gpg_program() -> str | None:
    """Not that of Git Bash or Cygwin, which may take `C:\\...` for a relative path."""
    for path in system.all_on_path(World(), "gpg"):
        beside = (os.path.join(os.path.dirname(path), name) for name in _POSIX_LAYERS)
        if not any(map(os.path.exists, beside)):
            return path
    return None


def verifier() -> str:
    return "gpg" if gpg_program() else "rpgp"


def verify(data: bytes, signature: bytes, key: bytes, fingerprint: str | None) -> str:
    """Return the signer's fingerprint. With `fingerprint`, no other key in `key` counts."""
    if verifier() == "gpg":
        from tenv.install.pgp_gnupg import good_signatures
    else:
        from tenv.install.pgp_rpgp import good_signatures

    objection = "does not match the file, or is by another key"
    for signed in good_signatures(data, signature, key):
        if fingerprint and signed.primary != fingerprint:
            objection = f"is by the key {signed.primary}, not by the vendor's {fingerprint}"
        elif any(state.is_revoked for state in signed.keys):
            objection = "is by a revoked key"
        elif not all(_was_valid(state, signed.time) for state in signed.keys):
            objection = "was made when its key was not valid"
        elif signed.hash_algorithm in _WEAK_HASHES:
            objection = "uses a broken hash function"
        else:
            return signed.primary
    raise BadSignatureError(objection)


def _was_valid(state: KeyState, when: int) -> bool:
    return state.created <= when and (state.expires is None or when < state.expires)
