"""Whether a PGP signature counts. The two verifiers report facts, and this judges them alike."""

from __future__ import annotations

import importlib.util
import os

from tenv.errors import TenvError
from tenv.install.pgp_facts import BadSignatureError, KeyState, Signed
from tenv.resolve.inputs import system
from tenv.world import World

_WEAK_HASHES = (1, 2)  # MD5 and SHA-1
_POSIX_LAYERS = ("msys-2.0.dll", "cygwin1.dll")


def gpg_program() -> str | None:
    """Not that of Git Bash or Cygwin, which may take `C:\\...` for a relative path."""
    for path in system.all_on_path(World(), "gpg"):
        beside = (os.path.join(os.path.dirname(path), name) for name in _POSIX_LAYERS)
        if not any(map(os.path.exists, beside)):
            return path
    return None


def verifier() -> str:
    """gpg too where neither is there: rPGP has no build for Windows on Arm."""
    return "rpgp" if not gpg_program() and importlib.util.find_spec("openpgp") else "gpg"


def _good_signatures(data: bytes, signature: bytes, key: bytes) -> list[Signed]:
    if program := gpg_program():
        from tenv.install import pgp_gnupg

        return pgp_gnupg.good_signatures(program, data, signature, key)
    if verifier() == "gpg":
        raise TenvError("there is no gpg to check the signature with", "install GnuPG")
    from tenv.install import pgp_rpgp

    return pgp_rpgp.good_signatures(data, signature, key)


def verify(data: bytes, signature: bytes, key: bytes, fingerprint: str | None) -> Signed:
    """With `fingerprint`, no other key in `key` counts."""
    objection = "does not match the file, or is by another key"
    for signed in _good_signatures(data, signature, key):
        if fingerprint and signed.primary != fingerprint:
            objection = f"is by the key {signed.primary}, not by the vendor's {fingerprint}"
        elif any(state.is_revoked for state in signed.keys):
            objection = "is by a revoked key"
        elif not all(_was_valid(state, signed.time) for state in signed.keys):
            objection = "was made when its key was not valid"
        elif signed.hash_algorithm in _WEAK_HASHES:
            objection = "uses a broken hash function"
        else:
            return signed
    raise BadSignatureError(objection)


def _was_valid(state: KeyState, when: int) -> bool:
    return state.created <= when and (state.expires is None or when < state.expires)
