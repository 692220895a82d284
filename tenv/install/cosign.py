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
from tenv.remote import assets
from tenv.resolve.inputs.system import find_on_path
from tenv.tools import Cosigning, Tool
from tenv.version import Version
from tenv.world import World

KEY_ASSET = "cosign.pub"

_ISSUER = "https://token.actions.githubusercontent.com"
_SECONDS = 120
_FLAGS = {".sig": "--signature", ".pem": "--certificate", ".json": "--bundle"}


@dataclass(frozen=True)
class Scheme:
    """How one release is signed."""

    files: tuple[str, ...]
    identity: str  # a regular expression; empty where a fixed key signs
    key_sha256: str
    is_deprecated: bool


def scheme_of(tool: Tool, version: Version) -> Scheme | None:
    rule = next((each for each in tool.cosigning if _applies(each, version)), None)
    if rule is None:
        return None
    major, minor = version.minor
    fields = {"version": version, "major": major, "minor": minor}
    fields["checksums"] = assets.checksums_name(tool, version)
    identities = [_identity(tool, workflow.format(**fields)) for workflow in rule.workflows]
    files = tuple(name.format(**fields) for name in rule.files)
    return Scheme(files, "|".join(identities), rule.key_sha256, rule.is_deprecated)


def _applies(rule: Cosigning, version: Version) -> bool:
    stage = re.split(r"[^a-z]", version.pre)[0] or version.pre
    return rule.since <= version and (not rule.stages or stage in rule.stages)


def _identity(tool: Tool, workflow: str) -> str:
    if not workflow.startswith("https://"):
        workflow = f"https://github.com/{tool.repository}/.github/workflows/{workflow}"
    ending = "" if workflow.endswith("*") else "$"
    return f"^{re.escape(workflow.removesuffix('*'))}{ending}"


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


def check_pinned_key(tool: Tool, scheme: Scheme, key: bytes) -> None:
    body = b"".join(line for line in key.splitlines() if not line.startswith(b"-----"))
    try:
        is_pinned = hashlib.sha256(base64.b64decode(body)).hexdigest() == scheme.key_sha256
    except ValueError:
        is_pinned = False
    if not is_pinned:
        raise VerificationError(
            f"the release's {KEY_ASSET} is not the key that tenv knows for {tool}",
            "if the vendor has changed it, name the new one with --key-file",
        )


def objection(
    cosign: str, scheme: Scheme, data: bytes, signatures: dict[str, bytes], key: bytes
) -> str | None:
    """Why cosign rejects the signature, or None where it accepts. `signatures` is by name."""
    command = [cosign, "verify-blob"]
    if scheme.identity:
        command += ["--certificate-identity-regexp", scheme.identity]
        command += ["--certificate-oidc-issuer", _ISSUER]
    inputs = {_FLAGS[Path(name).suffix]: content for name, content in signatures.items()}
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
