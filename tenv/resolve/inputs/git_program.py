"""Starting git in a repository that is not trusted."""

import subprocess

from tenv.errors import TenvError
from tenv.resolve.inputs import system


def run(directory: str, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    """Whatever its exit status."""
    program = system.which("git")
    if program is None:
        raise TenvError("git is not installed", "install it")
    # A repository's configuration can name a program to run as its file system monitor.
    command = [program, "-c", "core.fsmonitor=false", "-C", directory, *arguments]
    try:
        return subprocess.run(command, input=stdin, capture_output=True, check=False)
    except OSError as error:
        raise TenvError(f"cannot run {program} ({error.strerror})", "install it again") from None
