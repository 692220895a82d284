"""Adopting a binary that the user already has."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from tenv.errors import TenvError
from tenv.install.other_managers import other_manager
from tenv.resolve.inputs import system
from tenv.store import changes, receipt
from tenv.store.layout import Store
from tenv.tools import EXE, TOOLS, Tool
from tenv.version import Version
from tenv.world import World

_SECONDS = 60
_NO_UPDATE_CHECKS = {tool.no_update_check: "1" for tool in TOOLS if tool.no_update_check}
_REPORTED = re.compile(r"(?<![\w.])v?([0-9]+\.[0-9]+\.[0-9]+(?:-[0-9A-Za-z.-]+)?)")


def binaries_at(tool: Tool, path: Path) -> list[Path]:
    """The file itself, or those in a directory such as `~/.tfenv` or its `versions`."""
    if not path.is_dir():
        return [path]
    name = tool.name + EXE
    for pattern in (f"versions/*/{name}", f"*/{name}", f"*/bin/{name}", name):
        if found := sorted(each for each in path.glob(pattern) if each.is_file()):
            return found
    raise TenvError(f"{path} holds no {name}", "name the binary, or a directory of versions")


def adopt(store: Store, tool: Tool, path: Path) -> tuple[Version, bool]:
    """Copy it into the store, so that no later upgrade changes what that version runs.

    Returns its version, and whether that was new to the store.
    """
    version = _reported_version(tool, path)
    with changes.staging(store, tool, version) as stage:
        if Store(World(), store.root).has(tool, version):
            return version, False
        draft = changes.draft_binary(store, tool, version, stage)
        with path.open("rb") as original, open(draft, "xb") as copy:
            shutil.copyfileobj(original, copy)
            copy.flush()
            os.fsync(copy.fileno())
        note = receipt.Receipt(
            source=str(path.resolve()),
            platform="",
            asset="",
            archive_sha256="",
            binary_sha256=receipt.sha256_of(draft),
            verification="linked",
        )
        changes.publish(store, tool, version, draft, note)
    return version, True


def _reported_version(tool: Tool, path: Path) -> Version:
    program = str(path.absolute())
    if manager := "tenv" if system.is_shim(World(), program) else other_manager(program):
        raise TenvError(f"{path} is a shim of {manager}", "name the binary that it runs")
    try:
        with tempfile.TemporaryDirectory() as empty:
            output = subprocess.run(
                [program, tool.version_argument],
                cwd=empty,
                env={k: v for k, v in os.environ.items() if k not in tool.own_version_variables}
                | _NO_UPDATE_CHECKS,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
                check=False,
            ).stdout.decode("utf-8", "replace")
    except (OSError, subprocess.TimeoutExpired) as error:
        why = error.strerror if isinstance(error, OSError) else "it did not finish"
        raise TenvError(f"cannot run {path} ({why})", "name a working binary") from None
    line = next((line for line in output.splitlines() if _REPORTED.search(line)), "")
    words = re.findall(r"[a-z-]+", line.lower())
    named = [each for each in TOOLS if each.title.lower() in words]
    if named and tool not in named:
        command = f"tenv {named[0].command} link"
        raise TenvError(f"{path} is {named[0]}, not {tool}", f"use `{command}`")
    match = _REPORTED.search(line)
    version = Version.release(match[1]) if match else None
    if version is None or (tool.is_engine and not named):
        raise TenvError(f"{path} does not report a version of {tool}", "name another binary")
    return version
