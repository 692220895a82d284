"""Compiles the native launcher into the wheel, where there is a C compiler."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Linked statically it starts in about half the time, so that is tried first.
_LINKINGS = (["-static", "-s"], []) if sys.platform == "linux" else ([],)


class LauncherHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._directory = tempfile.mkdtemp()
        if version == "editable":
            return
        sources = os.path.join(self.root, "shims")
        included = build_data["force_include"]
        included[os.path.join(sources, "launcher.py")] = "tenv/shim/launchers/launcher.py"
        program = os.path.join(self._directory, "launcher")
        if sys.platform == "win32" or not _compile(os.path.join(sources, "launcher.c"), program):
            self.app.display_warning("no native launcher was built; the shims will use Python's")
            return
        included[program] = "tenv/shim/launchers/launcher"
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._directory)


def _compile(source: str, program: str) -> bool:
    compiler = shlex.split(os.environ.get("CC") or "cc")
    flags = shlex.split(os.environ.get("CFLAGS", ""))
    if "universal2" in sysconfig.get_platform():
        flags += ["-arch", "x86_64", "-arch", "arm64"]
    for linking in _LINKINGS:
        command = [*compiler, "-std=c11", "-O2", *flags, *linking, "-o", program, source]
        try:
            if subprocess.run(command, capture_output=True, check=False).returncode == 0:
                return True
        except OSError:
            break
    return False
