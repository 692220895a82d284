"""Writing the shims."""

from __future__ import annotations

import compileall
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from tenv import files
from tenv.errors import TenvError
from tenv.messages import shell_word
from tenv.resolve import system
from tenv.store.layout import SHIM_NAMES, Shims
from tenv.world import World

NATIVE, PYTHON = "native", "python"

_PACKAGE = Path(__file__).absolute().parent.parent
_BUILT = _PACKAGE / "shim" / "launchers"
_LAUNCHERS = _BUILT if _BUILT.is_dir() else _PACKAGE.parent / "shims"  # the latter in a checkout
_LONGEST_SHEBANG = 255
_RETIRED = ".tenv-old"


def native_launcher() -> bytes | None:
    """None where the package was built without a C compiler."""
    path = _LAUNCHERS / "launcher"
    return path.read_bytes() if path.is_file() else None


def contents(shims: Shims, names: list[str], kind: str, choice: str) -> dict[str, bytes]:
    """Each file that `write` would write, in that order."""
    python = sys.executable
    if "\n" in python:
        raise TenvError("the path of tenv's Python holds a newline", "install tenv elsewhere")
    template = (_LAUNCHERS / "launcher.py").read_text(encoding="utf-8")
    script = template.replace('"@LIBRARY@"', ascii(str(_PACKAGE.parent))).encode()
    if kind == NATIVE:
        launcher = native_launcher()
        if launcher is None:
            raise TenvError(
                "this tenv was built without the native launcher",
                "install a C compiler and install tenv again, or use --launcher python",
            )
    elif sys.platform == "win32":
        launcher = _windows_launcher(python, script)
    else:
        launcher = _shebang(python) + script
    settings = {"format": 1, "python": python, "launcher": kind, "choice": choice}
    if not set(names).issuperset(SHIM_NAMES):  # no list means all, also those of a later tenv
        settings["shims"] = " ".join(name for name in SHIM_NAMES if name in names)
    manifest = "".join(f"{key}={value}\n" for key, value in settings.items())
    found = {shims.script: script, shims.manifest: os.fsencode(manifest)}
    return found | dict.fromkeys([shims.dispatcher, *map(shims.path, names)], launcher)


def write(shims: Shims, names: list[str], choice: str) -> str:
    """Write the named shims, remove our others, and return the kind of launcher.

    `choice` is a kind, or `auto` for the native launcher where it is built and runs here.
    """
    world = World()
    for path in map(shims.path, names):
        if os.path.exists(path) and not system.is_shim(world, path):
            raise TenvError(f"{path} is not one of tenv's shims", "move it away and try again")
    os.makedirs(shims.directory, exist_ok=True)
    os.makedirs(shims.private, exist_ok=True)
    kind = choice if choice != "auto" else NATIVE if _native_runs(shims) else PYTHON
    for path, data in contents(shims, names, kind, choice).items():
        mode = 0o666 if path in (shims.script, shims.manifest) else 0o777
        if not is_current(path, data) or (mode == 0o777 and not os.access(path, os.X_OK)):
            _replace(path, data, mode)
    for path in [shims.path(name) for name in SHIM_NAMES if name not in names]:
        if system.is_shim(world, path):
            _retire(path)
    _clear_retired(shims)
    # Without bytecode, a user who cannot write here would compile the shim on every call.
    compileall.compile_dir(_PACKAGE, quiet=2)
    return kind


def _replace(path: str, data: bytes, mode: int) -> None:
    try:
        files.replace(path, data, mode)
    except PermissionError:
        if sys.platform != "win32" or not os.path.isfile(path):
            raise
        _retire(path)
        files.replace(path, data, mode)


def _retire(path: str) -> None:
    """Windows lets a running program be renamed, but not replaced or deleted."""
    if sys.platform == "win32":
        files.move(path, f"{path}.{os.urandom(4).hex()}{_RETIRED}")
    else:
        os.unlink(path)


def _clear_retired(shims: Shims) -> None:
    """One that is still running is left for the next time."""
    for directory in (shims.directory, shims.private):
        for path in Path(directory).glob(f"*{_RETIRED}"):
            with suppress(OSError):
                path.unlink()


def is_current(path: str, data: bytes) -> bool:
    return os.path.isfile(path) and Path(path).read_bytes() == data


def is_on_path(world: World, shims: Shims) -> bool:
    return os.path.realpath(shims.directory) in map(
        os.path.realpath, system.path_directories(world)
    )


def path_line(shims: Shims) -> str:
    """What puts the shims first on PATH, in the user's shell."""
    if os.name == "nt":
        return "$env:Path = '" + shims.directory.replace("'", "''") + ";' + $env:Path"
    if os.path.basename(os.environ.get("SHELL", "")) == "fish":
        return f"fish_add_path --move {shell_word(shims.directory)}"
    return f'export PATH={shell_word(shims.directory)}:"$PATH"'


def path_advice(shims: Shims) -> str:
    return f"end your shell's profile with `{path_line(shims)}`"


def _native_runs(shims: Shims) -> bool:
    launcher = native_launcher()
    if launcher is None:
        return False
    with tempfile.TemporaryDirectory(dir=shims.private) as directory:
        path = os.path.join(directory, "self-test")
        files.replace(path, launcher, 0o700, durable=False)
        try:
            return subprocess.run([path], capture_output=True, check=False).returncode == 0
        except OSError:
            return False


def _shebang(python: str) -> bytes:
    """No shell stands in between: dash would drop a variable such as TF_VAR_my-name."""
    command = python
    if len(python.split()) > 1:
        quoted = python.replace("\\", "\\\\").replace("'", "\\'")
        command = f"/usr/bin/env -S '{quoted}'"
    line = os.fsencode(f"#!{command} -IS\n")
    if len(line) <= _LONGEST_SHEBANG:
        return line
    raise TenvError(
        f"the path {python} is too long for a script's first line",
        "install tenv under a shorter path, or with a C compiler",
    )


if sys.platform == "win32":

    def _windows_launcher(python: str, script: bytes) -> bytes:
        """Terragrunt can start only a real .exe. This is the kind that pip gives to scripts."""
        import io
        import sysconfig
        import zipfile
        from importlib import resources

        stubs = {"win-amd64": "t64.exe", "win-arm64": "t64-arm.exe", "win32": "t32.exe"}
        stub = (resources.files("distlib") / stubs[sysconfig.get_platform()]).read_bytes()
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as package:
            package.writestr(zipfile.ZipInfo("__main__.py"), script)
        return stub + f'#!"{python}" -IS\n'.encode() + archive.getvalue()
