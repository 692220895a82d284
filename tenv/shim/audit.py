"""`TENV_AUDIT_LOG`: one JSON line for each run."""

from __future__ import annotations

import json
import os
import sys
import time

from tenv.errors import TenvError
from tenv.resolve.inputs.arguments import Command
from tenv.shim.launch import Launch
from tenv.store import receipt
from tenv.world import World

# Beyond the engines' own. A word that is not known may be an option's value, and so a secret.
_OTHER_COMMANDS = (
    "backend", "catalog", "create", "dag", "describe", "exec", "find", "generate", "hcl", "hclfmt",
    "helmfile", "info", "list", "packer", "render", "run", "run-all", "scaffold", "script", "stack",
    "terraform", "vendor", "workflow",
)  # fmt: skip
_WRITE_SECONDS = 0.05


def line_pattern(launch: Launch) -> str:
    """For strftime, so that the native launcher can write the same line later."""
    world, root, choice = launch.context.world, launch.answer.root, launch.answer.choice
    command = Command(world, other_words=_OTHER_COMMANDS)
    subcommand = command.word if command.word in _OTHER_COMMANDS else command.public_name
    entry = {
        "user": world.once(_user),
        "directory": root and root.directory,
        "tool": choice.demand.tool.name if choice else os.path.basename(launch.program),
        "version": str(choice.version) if choice and choice.version else None,
        "sha256": world.once(_binary_hash, launch.program),
        "reason": str(choice.demand.reason) if choice else "named by terraform_binary",
        "subcommand": subcommand or None,
    }
    rest = json.dumps(entry).removeprefix("{").replace("%", "%%")
    return f'{{"format": 1, "time": "%Y-%m-%dT%H:%M:%SZ", {rest}\n'


def append(path: str, launch: Launch, now: float) -> None:
    line = time.strftime(line_pattern(launch), time.gmtime(now)).encode()
    try:
        with open(_open_for_appending(path), "wb", buffering=0) as stream:
            if _ends_in_a_fragment(path):
                line = b"\n" + line
            if stream.write(line) != len(line):
                raise OSError(0, "the disk is full")
    except OSError as error:
        raise TenvError(
            f"cannot write the audit log {path} ({error.strerror}), so nothing was run",
            "make it writable, or unset TENV_AUDIT_LOG",
        ) from None


def _open_for_appending(path: str) -> int:
    """The kernel keeps each single write to such a file in one piece."""
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        # O_APPEND only seeks before each write there, so two writers could take the same place.
        append_only, shared, open_always = 0x100084, 0x7, 4
        create = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
        create.restype = ctypes.c_ssize_t
        handle = create(path, append_only, shared, None, open_always, 0, None)
        if handle == -1:
            raise ctypes.WinError(ctypes.get_last_error())
        return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)
    # A pipe with no reader is then an error, and not a wait without end.
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o666)
    os.set_blocking(descriptor, True)
    return descriptor


def _ends_in_a_fragment(path: str) -> bool:
    """As after a write to a full disk. A line that is still being written makes the file grow."""
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb", buffering=0) as stream:
            size = stream.seek(-1, os.SEEK_END) + 1
            if stream.read(1) == b"\n":
                return False
        time.sleep(_WRITE_SECONDS)
        return os.path.getsize(path) == size
    except OSError:  # it is empty, or may only be written
        return False


def _user(world: World) -> str:
    if sys.platform == "win32":
        return os.environ.get("USERNAME", "")
    import pwd

    try:
        return pwd.getpwuid(world.user()).pw_name
    except KeyError:
        return str(world.user())


def _binary_hash(world: World, binary: str) -> str:
    """From the receipt where the binary has not changed since that was written."""
    changed = _changed(world.stamp(binary))
    try:
        note = receipt.read(world, binary)
    except TenvError:
        note = None
    if note and changed <= _changed(world.stamp(receipt.path_beside(binary))):
        return note.binary_sha256
    return receipt.sha256_of(binary)


def _changed(status: os.stat_result) -> int:
    if sys.platform == "win32":  # where ctime is the time of creation
        return max(status.st_ctime_ns, status.st_mtime_ns)
    return status.st_ctime_ns
