"""PGP through rPGP, where gpg is not installed.

The library checks signatures. Working out expiry and revocation from them is left to us.
"""

import re
import time
from collections import defaultdict
from collections.abc import Callable

from openpgp.composed import DetachedSignature, SignedPublicKey
from openpgp.packet import Packet, Signature

from tenv.install.pgp_facts import BadSignatureError, KeyState, Signed

_ARMOR = re.compile(rb"-----BEGIN PGP [A-Z ]+-----.*?-----END PGP [A-Z ]+-----", re.DOTALL)


def good_signatures(data: bytes, signature: bytes, key: bytes) -> list[Signed]:
    copies = defaultdict(list)  # a file may hold a key both before and after a renewal
    for each in _keys(key):
        if _passes(each.verify_bindings):  # or anyone could add a subkey to the vendor's key
            copies[each.fingerprint.upper()].append(each)
    if not copies:
        raise BadSignatureError("cannot be checked, since the key file holds no PGP key")
    found = []
    for detached in _signatures(signature):
        made = detached.signature
        created, lifetime = made.created(), made.signature_expiration_time()
        algorithm = made.hash_algorithm()
        if not (created and algorithm and _issuers(made) and made.typ() in ("binary", "text")):
            continue
        if lifetime and created + lifetime < time.time():
            continue
        for fingerprint, keys in copies.items():
            if any(_passes(detached.verify, each, data) for each in keys):
                found.append(Signed(fingerprint, created, algorithm.id, _states(keys, made)))
    return found


def _keys(data: bytes) -> list[SignedPublicKey]:
    try:
        blocks = [block.decode() for block in _ARMOR.findall(data)]
        armored = [key for block in blocks for key in SignedPublicKey.from_armor_many(block)[0]]
        found = armored or SignedPublicKey.from_bytes_many(data)
        return [_without_others_signatures(key) for key in found]
    except ValueError:
        return []


def _without_others_signatures(key: SignedPublicKey) -> SignedPublicKey:
    """verify_bindings() fails on a certification by a third party, which means nothing here."""
    own = {key.key_id, key.fingerprint}
    packets = Packet.from_bytes_many(key.to_bytes())
    kept = [p for p in packets if not isinstance(p.value, Signature) or _issuers(p.value) & own]
    return SignedPublicKey.from_bytes(b"".join(packet.to_bytes() for packet in kept))


def _signatures(data: bytes) -> list[DetachedSignature]:
    try:
        if _ARMOR.search(data):
            return DetachedSignature.from_armor_many(data.decode())[0]
        return DetachedSignature.from_bytes_many(data)
    except ValueError:
        return []


def _passes(check: Callable[..., object], *arguments: object) -> bool:
    try:
        check(*arguments)
    except ValueError:
        return False
    return True


def _issuers(signature: Signature) -> set[str]:
    return {*signature.issuer_key_id(), *signature.issuer_fingerprint()}


def _states(copies: list[SignedPublicKey], made: Signature) -> tuple[KeyState, ...]:
    """Those of the primary key, and of each subkey that the signature names."""
    primary = copies[0]
    about_primary = [
        signature
        for details in (key.details for key in copies)
        for group in (details.direct_signatures, *(user.signatures for user in details.users))
        for signature in group
    ]
    about_primary += [each for key in copies for each in key.details.revocation_signatures]
    about_subkeys: dict[tuple[str, int], list[Signature]] = defaultdict(list)
    for subkey in (subkey for key in copies for subkey in key.public_subkeys):
        if _issuers(made) & {subkey.key.key_id, subkey.key.fingerprint}:
            about_subkeys[subkey.key.fingerprint, subkey.key.created_at] += subkey.signatures
    subkeys = (_state(created, about) for (_, created), about in about_subkeys.items())
    return (_state(primary.created_at, about_primary), *subkeys)


def _state(created: int, signatures: list[Signature]) -> KeyState:
    """The newest self-signature says when a key expires."""
    is_revoked = any(each.typ() in ("key-revocation", "subkey-revocation") for each in signatures)
    bindings = [each for each in signatures if "revocation" not in (each.typ() or "")]
    if not bindings:
        return KeyState(created, created, is_revoked)
    lifetime = max(bindings, key=lambda binding: binding.created() or 0).key_expiration_time()
    return KeyState(created, created + lifetime if lifetime else None, is_revoked)
