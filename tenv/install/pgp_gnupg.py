"""PGP through gpg, in a keyring that is thrown away."""

import io
import os
import tempfile
from pathlib import Path

import gnupg

from tenv.errors import TenvError
from tenv.install.pgp_facts import BadSignatureError, KeyState, Signed

_OPTIONS = ["--no-options", "--no-autostart", "--no-auto-key-retrieve", "--trust-model", "always"]
_MATCHES = ("GOODSIG", "EXPKEYSIG", "REVKEYSIG")  # the key's state is judged separately


def good_signatures(program: str, data: bytes, signature: bytes, key: bytes) -> list[Signed]:
    with tempfile.TemporaryDirectory(prefix="tenv-gpg-", ignore_cleanup_errors=True) as home:
        try:
            gpg = gnupg.GPG(gpgbinary=program, gnupghome=home, options=_OPTIONS)
        except (OSError, ValueError):
            raise TenvError(f"{program} does not run", "repair it, or take it off PATH") from None
        if not gpg.import_keys(key).fingerprints:
            raise BadSignatureError("cannot be checked, since the key file holds no PGP key")
        path = os.path.join(home, "signed")
        Path(path).write_bytes(data)
        output: str = gpg.verify_file(io.BytesIO(signature), path).stderr
        states = {}
        for primary in gpg.list_keys():
            subkeys = primary.get("subkey_info", {})
            for chain in ([primary], *([primary, subkey] for subkey in subkeys.values())):
                states[primary["fingerprint"], chain[-1]["keyid"]] = tuple(map(_state, chain))

    # gpg exits 0 for an expired or revoked key, so only its status lines are of use.
    found = []
    key_id = ""
    for line in output.split("\n"):
        marker, status, *fields = [*line.split(), "", ""]
        if marker != "[GNUPG:]":
            continue
        if status == "VALIDSIG" and (keys := states.get((fields[9], key_id[-16:]))):
            found.append(Signed(fields[9], int(fields[2]), int(fields[7]), keys))
        if status.endswith("SIG"):
            key_id = fields[0] if status in _MATCHES else ""
    return found


def _state(key: dict[str, str]) -> KeyState:
    return KeyState(int(key["date"]), int(key["expires"] or 0) or None, key["trust"] == "r")
