"""A scratch home and project, in which the installed commands are run."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from support.binaries import EXE, TITLES, WINDOWS, stand_in

SCRIPTS = Path(sysconfig.get_path("scripts"))
TENV = SCRIPTS / f"tenv{EXE}"

# Nothing listens there, so a request that is not for loopback fails at once.
_NO_NETWORK = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), "http://127.0.0.1:9")
_WINDOWS_NEEDS = ("SYSTEMROOT", "COMSPEC", "PATHEXT", "PROCESSOR_ARCHITECTURE", "WINEPREFIX")


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def ok(self):
        assert self.status == 0, self
        return self

    def json(self):
        return json.loads(self.out)

    def fails(self, *phrases, status=1):
        """With nothing on stdout, no traceback, and each phrase on stderr."""
        assert (self.status, self.out) == (status, ""), self
        assert "Traceback" not in self.err and "unexpected" not in self.err, self
        for phrase in phrases:
            assert phrase in self.err, self
        return self

    def refused(self, *phrases):
        assert self.err.count("\n") == 1, self
        return self.fails(*phrases, status=42)


def system_path():
    """The usual programs, without any of the tools that the machine may have."""
    if WINDOWS:
        return [os.path.dirname(git)] if (git := shutil.which("git")) else []
    wanted = [
        "/usr/bin",
        "/bin",
        *(os.path.dirname(shutil.which(n) or "/bin/") for n in ("gpg", "git")),
    ]
    return [d for d in dict.fromkeys(wanted) if not any(Path(d, name).exists() for name in TITLES)]


class Box:
    def __init__(self, directory):
        self.top = Path(directory).resolve()
        self.home, self.project, self.programs = (
            self.top / n for n in ("home", "project", "programs")
        )
        for each in (self.home, self.project, self.programs, self.top / "tmp"):
            each.mkdir(parents=True, exist_ok=True)
        self.root = self.home / ".tenv"
        self.env = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join([str(self.root / "bin"), str(self.programs), *system_path()]),
            "TMPDIR": str(self.top / "tmp"),
            "NO_PROXY": "127.0.0.1,localhost",
            "CHECKPOINT_DISABLE": "1",
            "GIT_CONFIG_NOSYSTEM": "1",
            **_NO_NETWORK,
        }
        if preloaded := os.environ.get("LD_PRELOAD"):  # as by scripts/platforms, for aarch64
            self.env["LD_PRELOAD"] = preloaded
        if WINDOWS:
            self.env |= {name: os.environ[name] for name in _WINDOWS_NEEDS if name in os.environ}
            self.env |= dict.fromkeys(
                ("USERPROFILE", "WIN_PD_OVERRIDE_LOCAL_APPDATA"), str(self.home)
            )
            self.env |= dict.fromkeys(("TEMP", "TMP"), self.env["TMPDIR"])

    def reach_the_index(self, caches):
        for name in _NO_NETWORK:
            del self.env[name]
        passed = ("PIP_", "UV_", "SSL_CERT_", "HTTP_PROXY", "HTTPS_PROXY")
        self.env |= {
            name: value for name, value in os.environ.items() if name.upper().startswith(passed)
        }
        self.env |= {"PIP_CACHE_DIR": str(caches / "pip"), "UV_CACHE_DIR": str(caches / "uv")}
        self.env["TENV_PYTHON"] = sys.executable

    def copy_shims(self, root):
        shutil.copytree(root, self.root, dirs_exist_ok=True)

    def binary(self, tool, version):
        return self.root / TITLES[tool] / version / (tool + EXE)

    def put(self, tool, *versions, content=None):
        """Place versions in the store, as the Go tenv would have. `content` may be a path."""
        for version in versions:
            write_program(self.binary(tool, version), content or stand_in(tool, version))

    def put_on_path(self, name, content):
        return write_program(self.programs / (name + EXE), content)

    def installed(self, tool):
        return sorted(path.parent.name for path in self.root.glob(f"{TITLES[tool]}/*/{tool}{EXE}"))

    def write(self, files, base=None):
        for name, content in files.items():
            path = (base or self.project) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name):
        return (self.project / name).read_bytes().decode()

    def start(self, name, *arguments, cwd=".", env=None, **options):
        """`env` adds to the box's; a None in it unsets."""
        merged = {k: str(v) for k, v in (self.env | (env or {})).items() if v is not None}
        program = TENV if name == "tenv" else shutil.which(str(name), path=self.env["PATH"])
        if WINDOWS and not program and name in ("sh", "bash"):
            pytest.skip("needs POSIX, to run a script")
        assert program, f"{name} is not on PATH"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [program, *arguments]
        return subprocess.Popen(command, cwd=self.project / cwd, env=merged, **pipes | options)

    def finish(self, process, stdin="", timeout=240):
        """The result, with the scratch paths shortened to `~` and `<project>`."""
        try:
            streams = process.communicate(stdin.encode(), timeout=timeout)
        finally:
            process.kill()
        return Result(process.returncode, *(self._masked(data or b"") for data in streams))

    def _masked(self, data):
        text = data.decode(errors="surrogateescape")
        for path, name in ((self.project, "<project>"), (self.home, "~")):
            text = text.replace(str(path), name).replace(json.dumps(str(path))[1:-1], name)
        if WINDOWS:
            text = text.replace("\r\n", "\n").replace("\\\\", "/").replace(".exe", "")
            text = text.replace('\\"', "\0").replace("\\", "/").replace("\0", '\\"')
        return text

    def run(self, name, *arguments, stdin="", **options):
        return self.finish(self.start(name, *arguments, **options), stdin)

    def tenv(self, *arguments, **options):
        return self.run("tenv", *arguments, **options)

    def version_of(self, shim, *arguments, **options):
        """The first line that the shim's tool prints, with nothing on stderr."""
        result = self.run(shim, *(arguments or ["plan"]), **options).ok()
        assert result.err == "", result
        return result.out.partition("\n")[0]

    def git(self, *arguments):
        identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
        return self.run("git", *identity, *arguments).ok().out

    def commit(self):
        if not (self.project / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "A change")


def write_program(path, content):
    if WINDOWS and isinstance(content, str | bytes) and content[:2] in ("#!", b"#!"):
        pytest.skip("needs POSIX, to run a script")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if isinstance(content, Path):
        path.symlink_to(content)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(0o755)
    return path


def settle():
    """Wait until files just written are old enough for a decision to be saved."""
    time.sleep(0.07)


def wait_until(condition, seconds=60, pause=0.005):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(pause)


def requires(constraint):
    return f'terraform {{\n  required_version = "{constraint}"\n}}\n'
