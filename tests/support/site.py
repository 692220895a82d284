"""A release site on loopback, in the vendors' layout, that can be told to misbehave.

The names here are written out on purpose, so that they check those in tenv.
"""

import contextlib
import email.utils
import hashlib
import io
import ssl
import struct
import tarfile
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from openpgp.composed import KeyType, SecretKeyParamsBuilder
from openpgp.packet import Packet

from support.binaries import stand_in
from tenv.remote.assets import Platform

HERE = str(Platform.current())
PARENTS = {
    "tofu": "opentofu/opentofu/releases/download",
    "terraform": "terraform",
    "terragrunt": "gruntwork-io/terragrunt/releases/download",
    "terramate": "terramate-io/terramate/releases/download",
    "atmos": "cloudposse/atmos/releases/download",
    "tflint": "terraform-linters/tflint/releases/download",
    "terraform-docs": "terraform-docs/terraform-docs/releases/download",
    "trivy": "aquasecurity/trivy/releases/download",
    "sops": "getsops/sops/releases/download",
    "conftest": "open-policy-agent/conftest/releases/download",
}
CHECKSUMS = {
    "terragrunt": "SHA256SUMS",
    "terramate": "checksums.txt",
    "tflint": "checksums.txt",
    "terraform-docs": "terraform-docs-v{}.sha256sum",
    "trivy": "trivy_{}_checksums.txt",
    "sops": "sops-v{}.checksums.txt",
    "conftest": "checksums.txt",
}
REMOTE_VARIABLES = (
    "TOFUENV_REMOTE", "TFENV_REMOTE", "TG_REMOTE", "TM_REMOTE", "ATMOS_REMOTE",
    "TENV_TFLINT_REMOTE", "TENV_TERRAFORM_DOCS_REMOTE", "TENV_TRIVY_REMOTE", "TENV_SOPS_REMOTE",
    "TENV_CONFTEST_REMOTE",
)  # fmt: skip
KEY_VARIABLES = ("TOFUENV_OPENTOFU_PGP_KEY", "TFENV_HASHICORP_PGP_KEY", "TG_PGP_KEY")


class Signer:
    def __init__(self):
        builder = SecretKeyParamsBuilder().version(4).key_type(KeyType.ed25519_legacy())
        builder = builder.can_sign(True).can_certify(True).primary_user_id("Test releases")
        key = builder.created_at(1_400_000_000).build().generate()
        self.public_key = key.to_public_key().to_armored().encode()
        self.fingerprint = key.fingerprint.upper()
        # The packet has 51 bytes of public key and one of 0; then the secret's size, and it.
        secret = Packet.from_bytes_many(key.to_bytes())[0].to_bytes()[2 + 51 + 1 + 2 : -2]
        self._secret = Ed25519PrivateKey.from_private_bytes(secret.rjust(32, b"\0"))

    def sign(self, data, date=None):
        """A version 4 signature, by EdDSA with SHA-512. rPGP's own would always be dated now."""
        issuer = bytes.fromhex(self.fingerprint)
        seconds = int(date.timestamp() if date else time.time())
        signed = b"\x05\x02" + struct.pack(">I", seconds) + b"\x16\x21\x04" + issuer
        head = b"\x04\x00\x16\x0a" + struct.pack(">H", len(signed)) + signed
        digest = hashlib.sha512(data + head + b"\x04\xff" + struct.pack(">I", len(head))).digest()
        made = self._secret.sign(digest)
        body = head + b"\x00\x0a\x09\x10" + issuer[-8:] + digest[:2]
        for half in (made[:32], made[32:]):
            body += struct.pack(">H", int.from_bytes(half).bit_length()) + half.lstrip(b"\0")
        return b"\xc2" + bytes([len(body)]) + body


def packed(name, members):
    """The bytes of the asset `name`: an archive of `members`, or the first of them raw."""
    buffer = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(buffer, "w") as archive:
            for member, data in members.items():
                archive.writestr(zipfile.ZipInfo(member), data, zipfile.ZIP_DEFLATED)
    elif name.endswith(".tar.gz"):
        with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=6) as archive:
            for member, data in members.items():
                info = tarfile.TarInfo(member)
                info.size = len(data)
                archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue() or next(iter(members.values()))


def _layout(tool, version, platform):
    """The asset's name less its kind, the usual kinds, and the binary's name within."""
    exe = ".exe" if platform.startswith("windows") else ""
    if tool == "terragrunt":
        return f"terragrunt_{platform}{exe}", [""], f"terragrunt_{platform}{exe}"
    if tool == "atmos":
        return f"atmos_{version}_{platform}{exe}", [""], ""
    archive = [".zip" if exe else ".tar.gz"]
    system, arch = platform.split("_")
    if tool == "terramate":
        return f"terramate_{version}_{platform.replace('amd64', 'x86_64')}", archive, tool + exe
    if tool == "tflint":
        return f"tflint_{platform}", [".zip"], tool + exe
    if tool == "terraform-docs":
        return f"terraform-docs-v{version}-{system}-{arch}", archive, tool + exe
    if tool == "trivy":
        system = {"linux": "Linux", "darwin": "macOS"}.get(system, system)
        arch = {"amd64": "64bit", "arm64": "ARM64"}[arch]
        return f"trivy_{version}_{system}-{arch}", archive, tool + exe
    if tool == "sops":
        return f"sops-v{version}." + (f"{arch}.exe" if exe else f"{system}.{arch}"), [""], ""
    if tool == "conftest":
        stem = f"conftest_{version}_{system.title()}_{arch.replace('amd64', 'x86_64')}"
        return stem, archive, tool + exe
    return f"{tool}_{version}_{platform}", [".zip"], tool + exe


class Release:
    def __init__(self, site, tool, version, date=None):
        self.date = date
        self.path = f"/{PARENTS[tool]}/{'' if tool == 'terraform' else 'v'}{version}"
        self.directory = site.directory / self.path[1:]
        self.sums = self.directory / CHECKSUMS.get(tool, tool + "_{}_SHA256SUMS").format(version)
        self.signature = Path(f"{self.sums}{'.sig' if tool == 'terraform' else '.gpgsig'}")
        self.assets = []
        self._signer = site.signer if tool in ("tofu", "terraform", "terragrunt") else None

    @property
    def asset(self):
        return self.assets[0]

    def seal(self, signer=None):
        """Write and sign the checksum file, for the assets as they are now."""
        lines = [f"{hashlib.sha256(p.read_bytes()).hexdigest()}  {p.name}\n" for p in self.assets]
        self.sums.write_bytes("".join(reversed(lines)).encode())
        if self._signer:
            signature = (signer or self._signer).sign(self.sums.read_bytes(), self.date)
            self.signature.write_bytes(signature)


class Request(NamedTuple):
    method: str
    host: str
    path: str
    query: str
    headers: dict


class Site:
    def __init__(self, directory, signer=None):
        self.directory = Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        self.signer = signer or Signer()
        self.key = self.directory / "key.asc"
        self.key.write_bytes(self.signer.public_key)
        self.requests = []
        self.dates = {}  # by path
        self.tls = None  # with a context here, it also serves any https host as a proxy
        self.interfere = None  # gets each reply, and returns whether it has answered
        self.closing = threading.Event()
        self._scripts = {}
        self._server = _Server(("127.0.0.1", 0), _Reply)
        self._server.site = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def variables(self):
        return dict.fromkeys(REMOTE_VARIABLES, self.url) | dict.fromkeys(
            KEY_VARIABLES, str(self.key)
        )

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def publish(self, tool, version, binary=None, platforms=(HERE,), kinds=None, date=None):
        """`date` is the signature's time, and the checksum file's Last-Modified."""
        release = Release(self, tool, version, date)
        self.dates[f"{release.path}/{release.sums.name}"] = date
        release.directory.mkdir(parents=True, exist_ok=True)
        for platform in platforms:
            stem, usual, member = _layout(tool, version, platform)
            members = {member: binary or stand_in(tool, version), "LICENSE": b"A licence."}
            for kind in kinds or usual:
                release.assets.append(release.directory / (stem + kind))
                release.assets[-1].write_bytes(packed(stem + kind, members))
        release.seal()
        return release

    def publish_all(self, tool, *versions):
        return [self.publish(tool, version) for version in versions]

    def put(self, path, data):
        file = self.directory / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data.encode() if isinstance(data, str) else data)

    def script(self, suffix, *behaviours):
        """The next requests for paths with that suffix get these, each a function of the reply."""
        self._scripts[suffix] = list(behaviours)

    def answer(self, reply):
        for suffix, behaviours in self._scripts.items():
            if behaviours and reply.request_seen.path.endswith(suffix):
                return behaviours.pop(0)(reply)
        return (self.interfere and self.interfere(reply)) or reply.serve()


def status(code, body=b"", **headers):
    return lambda reply: reply.send(
        code, body, {k.replace("_", "-"): v for k, v in headers.items()}
    )


def cut_after(size):
    return lambda reply: reply.serve(limit=size)


def stall_after(size):
    def behave(reply):
        reply.serve(limit=size)
        reply.server.site.closing.wait(60)

    return behave


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        pass  # clients are killed on purpose


class _Reply(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        """Plays the host that was asked for. Nothing is ever passed on."""
        site = self.server.site
        site.requests.append(Request("CONNECT", self.path.partition(":")[0], "", "", {}))
        self.send(200 if site.tls else 502, None)
        if site.tls:
            with contextlib.suppress(ssl.SSLError):
                _Reply(site.tls.wrap_socket(self.connection, server_side=True), None, self.server)
        self.close_connection = True

    def do_GET(self):
        url = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.request_seen = Request(
            self.command, headers["host"], unquote(url.path), url.query, headers
        )
        self.server.site.requests.append(self.request_seen)
        self.server.site.answer(self)

    do_POST = do_GET

    def send(self, code, body=b"", headers=None, limit=None):
        self.send_response(code)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        if body is not None:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(memoryview(body or b"")[:limit])
        self.close_connection |= limit is not None
        return True

    def content(self):
        path = self.server.site.directory / self.request_seen.path.lstrip("/")
        if path.is_dir():
            names = [each.name + "/" * each.is_dir() for each in sorted(path.iterdir())]
            return "".join(f'<a href="{name}">{name}</a>\n' for name in ["../", *names]).encode()
        return path.read_bytes() if path.is_file() else None

    def serve(self, limit=None):
        body, asked = self.content(), self.request_seen.headers
        if body is None:
            return self.send(404)
        headers = {"ETag": f'"{len(body)}-{hashlib.sha256(body[-65536:]).hexdigest()[:16]}"'}
        if date := self.server.site.dates.get(self.request_seen.path):
            headers["Last-Modified"] = email.utils.formatdate(date.timestamp(), usegmt=True)
        if asked.get("if-none-match") == headers["ETag"]:
            return self.send(304, None, headers)
        if "range" in asked and asked.get("if-range", headers["ETag"]) == headers["ETag"]:
            start = int(asked["range"].removeprefix("bytes=").rstrip("-"))
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            return self.send(206, body[start:], headers, limit)
        return self.send(200, body, headers, limit)
