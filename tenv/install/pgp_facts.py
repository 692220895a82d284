"""What either PGP verifier reports about a signature."""

from dataclasses import dataclass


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
