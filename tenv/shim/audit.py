"""`TENV_AUDIT_LOG`: one JSON line for each run."""

from __future__ import annotations

import json
import os
import sys
import time

from tenv.errors import TenvError
from tenv.resolve.arguments import Command
from tenv.shim.launch import Launch
from tenv.store import receipt
from tenv.world import World

# Beyond the engines' own. A word that is not known may be an option's value, and so a secret.
_OTHER_COMMANDS = (
    "backend", "catalog", "create", "dag", "describe", "exec", "find", "generate", "hcl", "hclfmt",
    "helmfile", "info", "list", "packer", "render", "run", "run-all", "scaffold", "script", "stack",
    "terraform", "vendor", "workflow",
)  # fmt: skip


def append(path: str, launch: Launch, now: float) -> None:
    world, decision = launch.context.world, launch.decision
    command = Command(world)
    entry = {
        "format": 1,
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(now)),
        "user": _user(),
        "directory": decision.directory if decision else world.working_directory(),
        "tool": decision.tool.name if decision else os.path.basename(launch.program),
        "version": str(decision.version) if decision and decision.version else None,
        "sha256": _binary_hash(world, launch.program),
        "reason": decision.reason if decision else "named by terraform_binary",
        "subcommand": command.public_name
        or (command.word in _OTHER_COMMANDS and command.word)
        or None,
    }
    line = json.dumps(entry).encode() + b"\n"
    try:
        with open(_open_for_appending(path), "wb", buffering=0) as stream:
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
    return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)


def _user() -> str:
    if sys.platform == "win32":
        return os.environ.get("USERNAME", "")
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())


def _binary_hash(world: World, binary: str) -> str:
    """From the receipt where the binary has not changed since that was written."""
    try:
        note = receipt.read(world, binary)
    except TenvError:
        note = None
    if note and _changed(binary) <= _changed(receipt.path_beside(binary)):
        return note.binary_sha256
    return receipt.sha256_of(binary)


def _changed(path: str) -> int:
    status = os.stat(path)
    if sys.platform == "win32":  # where ctime is the time of creation
        return max(status.st_ctime_ns, status.st_mtime_ns)
    return status.st_ctime_ns
