"""Compiles the native launcher into the wheel, where there is a C compiler."""

import glob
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

# Python may name a release such as 15.4, which installers refuse in a wheel's tag.
_OLDEST_MACOS = {"arm64": "11.0", "x86_64": "10.13", "universal2": "10.13"}


class LauncherHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._directory = tempfile.mkdtemp()
        if version == "editable":
            return
        sources = os.path.join(self.root, "shims")
        included = build_data["force_include"]
        for name in ("command.py", "launcher.py"):
            included[os.path.join(sources, name)] = f"tenv/shim/launchers/{name}"
        program = os.path.join(self._directory, "launcher")
        if sys.platform == "win32" or not _compile(os.path.join(sources, "native"), program):
            self.app.display_warning("no native launcher was built; the shims will use Python's")
            return
        included[program] = "tenv/shim/launchers/launcher"
        platform = _platform().replace("-", "_").replace(".", "_")
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._directory)


def _platform() -> str:
    """Such as `linux-x86_64`, or `macosx-11.0-arm64`."""
    platform = sysconfig.get_platform()
    if not platform.startswith("macosx-"):
        return platform
    architecture = platform.rpartition("-")[2]
    return f"macosx-{_OLDEST_MACOS[architecture]}-{architecture}"


def _compile(directory: str, program: str) -> bool:
    sources = sorted(glob.glob(os.path.join(glob.escape(directory), "*.c")))
    compiler = shlex.split(os.environ.get("CC") or "cc")
    flags = shlex.split(os.environ.get("CFLAGS", ""))
    platform, variables = _platform(), dict(os.environ)
    if platform.startswith("macosx-"):
        variables["MACOSX_DEPLOYMENT_TARGET"] = platform.split("-")[1]
    if platform.endswith("-universal2"):
        flags += ["-arch", "x86_64", "-arch", "arm64"]
    for linking in _LINKINGS:
        command = [*compiler, "-std=c11", "-O2", *flags, *linking, "-o", program, *sources]
        try:
            result = subprocess.run(command, env=variables, capture_output=True, check=False)
        except OSError:
            break
        if result.returncode == 0:
            return True
    return False
