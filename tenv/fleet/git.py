"""The few questions that tenv asks git."""

import os
import subprocess

from tenv.errors import TenvError
from tenv.resolve import system


def run(directory: str, *arguments: str) -> bytes:
    program = system.which("git")
    if program is None:
        raise TenvError("git is not installed", "install it")
    # A repository's configuration can name a program to run as its file system monitor.
    command = [program, "-c", "core.fsmonitor=false", "-C", directory, *arguments]
    try:
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        raise TenvError(f"cannot run {program} ({error.strerror})", "install it again") from None
    if result.returncode:
        why = os.fsdecode(result.stderr).strip().partition("\n")[0] or "it gave no reason"
        raise TenvError(f"`git {arguments[0]}` failed in {directory} ({why})", "mend that first")
    return result.stdout


def paths(directory: str, *arguments: str) -> list[str]:
    """The absolute paths that a command lists, with `-z`, relative to `directory`."""
    prefix = os.path.join(directory, "")
    listed = os.fsdecode(run(directory, *arguments)).replace("/", os.sep).split("\0")
    return [prefix + name for name in listed if name]


def commit(directory: str, name: str) -> str:
    try:
        found = run(directory, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except TenvError:
        raise TenvError(
            f"git knows no commit '{name}' in {directory}",
            "check the name, and in CI fetch enough history",
        ) from None
    return found.decode().strip()


def fork_point(directory: str, first: str, second: str) -> str:
    """Where two commits parted; the first itself where a shallow clone cannot tell."""
    try:
        return run(directory, "merge-base", first, second).decode().strip()
    except TenvError:
        return first
