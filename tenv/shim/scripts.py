"""Making Python code executable: the Python launcher, and the `tenv` that install.sh gives.

On POSIX, the first line must not name Python itself. Once that Python is removed, callers would
take the script for missing, and run the next program of its name on PATH. Nor may it name /bin/sh,
since dash and BusyBox drop a variable such as TF_VAR_my-name. That leaves three starters, of which
the first two can run a notice that says how to repair tenv.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile

from tenv import files
from tenv.errors import TenvError
from tenv.messages import shell_word
from tenv.store.layout import Shims

ENV, BASH, RELAY = "env", "bash", "relay"  # the starters, best first
SHIM_FLAGS, COMMAND_FLAGS = "-IS", "-I"
START_OF_A_HELPER = rb"#!.*\n(printf .*tenv: tenv|import sys; del sys.argv)"

_RESTORE_PATH = """\
import os
os.environ["PATH"] = os.environ.pop("TENV_CALLER_PATH")
if not os.environ["PATH"]:
    del os.environ["PATH"]
"""
_EXIT_AS_A_SHIM = """\
case $TENV_FAILURE_STATUS in
  [1-9] | [1-9][0-9] | 1[0-9][0-9] | 2[0-4][0-9] | 25[0-5]) exit "$TENV_FAILURE_STATUS" ;;
esac
exit 42
"""
_ENV_ESCAPES = str.maketrans({" ": r"\_", "\\": r"\\", '"': r"\"", "$": r"\$"})
_SELF_TEST_SECONDS = 10
_LONGEST_FIRST_LINE = 255


def executable(code: str, flags: str, starter: str, shims: Shims) -> bytes:
    if sys.platform == "win32":
        return _windows_program(code, flags)
    make = {ENV: _through_env, BASH: _through_bash}.get(starter, _through_relay)
    return os.fsencode(make(code, flags, shims))


def helpers(starter: str, shims: Shims, next_step: str) -> dict[str, bytes]:
    """The programs that a starter's scripts need beside them."""
    if starter == RELAY:
        code = 'import sys; del sys.argv[0]; exec(open(sys.argv[0], "rb").read())\n'
        return {
            _relay_path(shims, flags): os.fsencode(f"#!{sys.executable} {flags}\n{code}")
            for flags in (SHIM_FLAGS, COMMAND_FLAGS)
        }
    message = shell_word(f"tenv: tenv's Python, {sys.executable}, is gone; {next_step}")
    notice = f"#!/bin/sh\nprintf '%s\\n' {message} >&2\n{_EXIT_AS_A_SHIM}"
    return {_notice_path(shims): os.fsencode(notice)}


def helper_directory(shims: Shims) -> str:
    return os.path.join(shims.private, "no-python")


def choose_starter(shims: Shims) -> str:
    if sys.platform == "win32":
        return ""
    # `env` may have no -S, and the system may cut so long a first line short.
    self_test = executable("import sys; print(sys.flags.no_site)\n", SHIM_FLAGS, ENV, shims)
    # Cut just before Python's name, the line has `env` start the script itself, again and again.
    is_cut = sys.platform == "linux" and self_test.index(b"\n") > _LONGEST_FIRST_LINE
    if not is_cut and output_of(self_test, shims) == b"1\n":
        return ENV
    if os.path.exists("/bin/bash"):
        return BASH
    lines = (f"#!{sys.executable} {SHIM_FLAGS}", f"#!/usr/bin/env {_relay_path(shims, SHIM_FLAGS)}")
    for line in lines:
        if len(line.split()) > 2 or "=" in line or len(os.fsencode(line)) > _LONGEST_FIRST_LINE:
            raise TenvError(
                f"a script cannot start with `{line}` here",
                "install bash, or install tenv under a short path with no space or `=` in it",
            )
    return RELAY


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


def _notice_path(shims: Shims) -> str:
    return os.path.join(helper_directory(shims), os.path.basename(sys.executable))


def _relay_path(shims: Shims, flags: str) -> str:
    return os.path.join(helper_directory(shims), f"start{flags}")


def _through_env(code: str, flags: str, shims: Shims) -> str:
    """`env` looks for Python's name in Python's directory, and then finds the notice."""
    directory, name = os.path.split(sys.executable)
    search = f"{directory}:{helper_directory(shims)}".translate(_ENV_ESCAPES)
    words = ("TENV_CALLER_PATH=${PATH}", f'PATH="{search}"', name, flags)
    # `\_` is a space to `env`, but not to macOS, which would split the line at a real one.
    return "#!/usr/bin/env -S " + r"\_".join(words) + "\n" + _RESTORE_PATH + code


def _through_bash(code: str, flags: str, shims: Shims) -> str:
    """bash passes on every variable, and with -p it obeys none. It adds PWD and SHLVL."""
    python, program = shell_word(sys.executable), shell_word(f"import sys; del sys.argv[0]\n{code}")
    return (
        "#!/bin/bash -p\n"
        f"[ -x {python} ] || exec {shell_word(_notice_path(shims))}\n"
        f'exec {python} {flags} -c {program} "$0" "$@"\n'
    )


def _through_relay(code: str, flags: str, shims: Shims) -> str:
    """Only the relay's first line names Python. Without that Python, `env` fails."""
    return f"#!/usr/bin/env {_relay_path(shims, flags)}\n{code}"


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
