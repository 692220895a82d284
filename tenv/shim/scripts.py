"""Making Python code executable: the Python launcher, and the `tenv` that install.sh gives.

On POSIX, the first line must not name Python itself. Once that Python is removed, callers would
take the script for missing, and run the next program of its name on PATH. So a program that every
system has starts either Python or the notice, which says that Python is gone and fails.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile

from tenv import files
from tenv.messages import shell_word
from tenv.store.layout import Shims

# The starters.
ENV, SHELL = "env", "shell"

_RESTORE_PATH = """\
import os
os.environ["PATH"] = os.environ.pop("TENV_CALLER_PATH")
if not os.environ["PATH"]:
    del os.environ["PATH"]
"""
_ENV_ESCAPES = str.maketrans({" ": r"\_", "\\": r"\\", '"': r"\"", "$": r"\$"})
_SELF_TEST_SECONDS = 10


def executable(code: str, flags: str, starter: str, shims: Shims) -> bytes:
    if sys.platform == "win32":
        return _windows_program(code, flags)
    make = _through_env if starter == ENV else _through_shell
    return os.fsencode(make(code, flags, notice_path(shims)))


def choose_starter(shims: Shims) -> str:
    """`env`, unless it has no -S here, or this system cuts so long a first line short."""
    if sys.platform == "win32":
        return ""
    self_test = executable("import sys; print(sys.flags.no_site)\n", "-IS", ENV, shims)
    return ENV if output_of(self_test, shims) == b"1\n" else SHELL


def output_of(program: bytes, shims: Shims) -> bytes | None:
    """Try a program where the shims are. None if it does not succeed there."""
    with tempfile.TemporaryDirectory(dir=shims.private) as directory:
        path = os.path.join(directory, "self-test")
        files.replace(path, program, 0o700, durable=False)
        try:
            return subprocess.check_output(
                [path], input=b"", stderr=subprocess.DEVNULL, timeout=_SELF_TEST_SECONDS
            )
        except (OSError, subprocess.SubprocessError):
            return None


def notice_directory(shims: Shims) -> str:
    return os.path.join(shims.private, "no-python")


def notice_path(shims: Shims) -> str:
    return os.path.join(notice_directory(shims), os.path.basename(sys.executable))


def notice(next_step: str) -> bytes:
    message = shell_word(f"tenv: tenv's Python, {sys.executable}, is gone; {next_step}")
    return os.fsencode(f"#!/bin/sh\nprintf '%s\\n' {message} >&2\nexit 42\n")


def _through_env(code: str, flags: str, notice: str) -> str:
    """`env` looks for Python's name in Python's directory, and then in the notice's."""
    directory, name = os.path.split(sys.executable)
    search = f"{directory}:{os.path.dirname(notice)}".translate(_ENV_ESCAPES)
    words = ("TENV_CALLER_PATH=${PATH}", f'PATH="{search}"', name, flags)
    # `\_` is a space to `env`, but not to macOS, which would split the line at a real one.
    return "#!/usr/bin/env -S " + r"\_".join(words) + "\n" + _RESTORE_PATH + code


def _through_shell(code: str, flags: str, notice: str) -> str:
    """bash and BusyBox pass on a variable such as TF_VAR_my-name, which dash would drop."""
    shell = "/bin/bash -p" if os.path.exists("/bin/bash") else "/bin/sh"
    python, program = shell_word(sys.executable), shell_word(f"import sys; del sys.argv[0]\n{code}")
    return (
        f"#!{shell}\n"
        f"[ -x {python} ] || exec {shell_word(notice)}\n"
        f'exec {python} {flags} -c {program} "$0" "$@"\n'
    )


if sys.platform == "win32":

    def _windows_program(code: str, flags: str) -> bytes:
        """Terragrunt can start only a real .exe. This is the kind that pip gives to scripts."""
        import io
        import sysconfig
        import zipfile
        from importlib import resources

        stubs = {"win-amd64": "t64.exe", "win-arm64": "t64-arm.exe", "win32": "t32.exe"}
        stub = (resources.files("distlib") / stubs[sysconfig.get_platform()]).read_bytes()
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as package:
            package.writestr(zipfile.ZipInfo("__main__.py"), code)
        return stub + f'#!"{sys.executable}" {flags}\n'.encode() + archive.getvalue()
