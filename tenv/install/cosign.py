"""Sigstore signatures of a checksum file, checked by the `cosign` program."""

from __future__ import annotations

import base64
import hashlib
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tenv import settings
from tenv.errors import TenvError, VerificationError
from tenv.resolve.system import find_on_path
from tenv.tools import ATMOS, OPENTOFU, TERRAGRUNT, TERRAMATE, Tool
from tenv.version import Version
from tenv.world import World

KEY_ASSET = "cosign.pub"

_ISSUER = "https://token.actions.githubusercontent.com"
_TERRAMATE_KEY_SHA256 = "6173ca4835d54fec3d6ffb366d0e245c3193309871282bc2f893833de70f4b2b"
_SECONDS = 120
_FLAGS = {".sig": "--signature", ".pem": "--certificate", ".sigstore.json": "--bundle"}


@dataclass(frozen=True)
class Scheme:
    """How one release is signed."""

    suffixes: tuple[str, ...]
    identity: str = ""  # a regular expression; empty where a fixed key signs


def scheme_of(tool: Tool, version: Version) -> Scheme | None:
    def workflow(*endings: str) -> str:
        start = f"https://github.com/{tool.repository}/.github/workflows/"
        return "^(" + "|".join(re.escape(start + ending) for ending in endings) + ")$"

    tagged, main = f"release.yml@refs/tags/v{version}", "release.yml@refs/heads/main"
    if tool is OPENTOFU:
        branch = "release.yml@refs/heads/v{}.{}".format(*version.numbers)
        if version <= Version(1, 6, 0, pre="beta4"):
            return Scheme((".sig", ".pem"), workflow(tagged))
        is_early = version.pre.startswith(("alpha", "beta"))
        return Scheme((".sig", ".pem"), workflow(main, branch) if is_early else workflow(branch))
    if tool is TERRAGRUNT and version >= Version(0, 98):
        suffixes = (".sigstore.json",) if version >= Version(1) else (".sig", ".pem")
        return Scheme(suffixes, workflow(main if version >= Version(1, 0, 4) else tagged))
    if tool is TERRAMATE and version >= Version(0, 9, 1):
        return Scheme((".sig",))
    if tool is ATMOS and version > Version(1, 227):
        if version.core >= Version(1, 235):
            identity = workflow(f"release-tag-build.yml@refs/tags/v{version}")
        elif version >= Version(1, 233, 2):
            identity = workflow("release-pipeline.yml@refs/heads/main")
        else:  # a shared workflow, whose name the vendor does not publish
            identity = "^" + re.escape("https://github.com/cloudposse/.github/.github/workflows/")
        return Scheme((".sigstore.json",), identity)
    return None


def program(world: World, why: str) -> str:
    path = find_on_path(world, "cosign")
    if path is None:
        raise VerificationError(
            f"{why}, and cosign is not on PATH",
            "install cosign, or pass --skip-signature to check only the SHA-256",
        )
    if settings.switch(world, "TENV_OFFLINE"):
        raise TenvError(f"{why}, and cosign needs the network", "unset TENV_OFFLINE")
    return path


def check_pinned_key(key: bytes, place: str) -> None:
    body = b"".join(line for line in key.splitlines() if not line.startswith(b"-----"))
    try:
        is_pinned = hashlib.sha256(base64.b64decode(body)).hexdigest() == _TERRAMATE_KEY_SHA256
    except ValueError:
        is_pinned = False
    if not is_pinned:
        raise VerificationError(
            f"{place} is not the key that tenv knows for Terramate",
            "if the vendor has changed it, name the new one with --key-file",
        )


def objection(
    cosign: str, scheme: Scheme, data: bytes, signatures: dict[str, bytes], key: bytes
) -> str | None:
    """Why cosign rejects the signature, or None where it accepts. `signatures` is by suffix."""
    command = [cosign, "verify-blob"]
    if scheme.identity:
        command += ["--certificate-identity-regexp", scheme.identity]
        command += ["--certificate-oidc-issuer", _ISSUER]
    inputs = {_FLAGS[suffix]: content for suffix, content in signatures.items()}
    if not scheme.identity:
        inputs["--key"] = key
    if "--bundle" in inputs:
        command.append("--new-bundle-format")  # the default only from cosign 3
    with tempfile.TemporaryDirectory(prefix="tenv-cosign-") as directory:
        for flag, content in inputs.items():
            path = Path(directory, flag.lstrip("-"))
            path.write_bytes(content)
            command += [flag, str(path)]
        signed = Path(directory, "signed")
        signed.write_bytes(data)
        try:
            result = subprocess.run(
                [*command, str(signed)],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return f"it did not finish in {_SECONDS} seconds"
    if result.returncode == 0:
        return None
    lines = result.stderr.decode("utf-8", "replace").strip().splitlines() or ["it gave no reason"]
    return lines[-1].removeprefix("error during command execution: ")[:400]
