"""The git.exe that scripts/platforms gives to Wine. It hands each call to Linux's git.

Wine can start a program of the host, but cannot wait for it. So the two speak through files.
"""

import _winapi
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def on_linux(word):
    if not re.match(r"[A-Za-z]:[\\/]", word):
        return word
    return f"{os.environ['WINEPREFIX']}/dosdevices/{word[:2].lower()}" + word[2:].replace("\\", "/")


def run(arguments, directory):
    variables = [
        f"{name}={on_linux(value)}" for name, value in os.environ.items() if name.startswith("GIT_")
    ]
    home = on_linux(os.environ["USERPROFILE"])
    git = ["/usr/bin/env", "-i", "PATH=/usr/bin:/bin", f"HOME={home}", *variables, "git"]
    command = shlex.join([*git, "-C", on_linux(os.getcwd()), *map(on_linux, arguments)])
    # A test leaves the stream open where git has no use for it.
    reads = any(word.startswith(("--stdin", "--batch")) for word in arguments)
    (directory / "in").write_bytes(sys.stdin.buffer.read() if reads else b"")
    script = f"{command} <in >out 2>err; echo $? >last; /bin/mv last status"
    (directory / "script").write_bytes(script.encode())
    shell, start = r"Z:\bin\sh", subprocess.STARTUPINFO()
    _winapi.CreateProcess(shell, "sh script", None, None, False, 0, None, str(directory), start)
    while not (directory / "status").exists():
        time.sleep(0.005)
    out = (directory / "out").read_bytes()
    sys.stdout.buffer.write(re.sub(rb"(?m)^/", b"Z:/", out) if "rev-parse" in arguments else out)
    sys.stderr.buffer.write((directory / "err").read_bytes())
    return int((directory / "status").read_text())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        sys.exit(run(sys.argv[1:], Path(scratch)))
