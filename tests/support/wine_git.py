"""The git.exe that scripts/platforms gives to Wine. It hands each call to Linux's git.

Wine can start a program of the host, but cannot wait for it. So the two speak through files.
Each import is slow there, and git is called often, so this has only those that cost nothing.
"""

import _winapi
import os
import sys
import time


def on_linux(word):
    if word[1:3] not in (":\\", ":/"):
        return word
    drive = f"{os.environ['WINEPREFIX']}/dosdevices/{word[:2].lower()}"
    return drive + os.path.realpath(word)[2:].replace("\\", "/")


def script(arguments):
    variables = {name: value for name, value in os.environ.items() if name.startswith("GIT_")}
    variables |= {"PATH": "/usr/bin:/bin", "HOME": os.environ["USERPROFILE"]}
    words = ["/usr/bin/env", "-i", *(f"{k}={on_linux(v)}" for k, v in variables.items())]
    words += ["git", "-C", *map(on_linux, [os.getcwd(), *arguments])]
    command = " ".join("'" + word.replace("'", "'\\''") + "'" for word in words)
    return f"{command} <in >out 2>err; echo $? >last; /bin/mv last status".encode()


def write(name, data):
    with open(name, "wb") as stream:
        stream.write(data)


def read(name):
    with open(name, "rb") as stream:
        return stream.read()


def main(arguments):
    # A caller may leave the stream open where git has no use for it.
    reads = any(word.startswith(("--stdin", "--batch")) for word in arguments)
    given = {"script": script(arguments), "in": sys.stdin.buffer.read() if reads else b""}
    directory = os.path.join(os.environ["SYSTEMROOT"], "temp", f"git-{os.urandom(8).hex()}")
    os.makedirs(directory)
    os.chdir(directory)
    for name, data in given.items():
        write(name, data)
    _winapi.CreateProcess(r"Z:\bin\sh", "sh script", None, None, False, 0, None, directory, None)
    while not os.path.exists("status"):
        time.sleep(0.005)
    out, err, status = map(read, ("out", "err", "status"))
    for name in os.listdir():
        os.unlink(name)
    os.chdir(os.pardir)
    os.rmdir(directory)
    if "rev-parse" in arguments:  # which alone prints absolute paths
        out = b"".join(b"Z:" * line.startswith(b"/") + line for line in out.splitlines(True))
    sys.stdout.buffer.write(out)
    sys.stderr.buffer.write(err)
    return int(status)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
