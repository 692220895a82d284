"""Where things are under `$TENV_ROOT`, and which versions are installed."""

from __future__ import annotations

import os

from tenv import settings
from tenv.errors import TenvError
from tenv.project import tree
from tenv.tools import EXE, TOOLS, Tool
from tenv.version import Version
from tenv.world import DIRECTORY, PROGRAM, World

# Those that `tenv setup` writes unasked. A companion gets its shim when it is first installed.
SHIM_NAMES = (*(tool.name for tool in TOOLS if not tool.is_companion), "tf")


class Store:
    def __init__(self, world: World, root: str) -> None:
        self.world = world
        self.root = root
        self.engine_file = os.path.join(root, "engine")

    def folder(self, tool: Tool) -> str:
        return os.path.join(self.root, tool.title)

    def default_file(self, tool: Tool) -> str:
        return os.path.join(self.root, tool.title, "version")

    def constraint_file(self, tool: Tool) -> str:
        return os.path.join(self.root, tool.title, "constraint")

    def directory(self, tool: Tool, version: Version) -> str:
        return os.path.join(self.root, tool.title, str(version))

    def binary(self, tool: Tool, version: Version) -> str:
        return os.path.join(self.root, tool.title, str(version), tool.name + EXE)

    def has(self, tool: Tool, version: Version) -> bool:
        return self.world.kind(self.binary(tool, version)) == PROGRAM

    def unreadable(self, tool: Tool, version: Version) -> tuple[str, ...]:
        """A warning, where the version is passed over only for its permissions."""
        directory = self.directory(tool, version)
        if self.world.kind(directory) != DIRECTORY or os.access(directory, os.X_OK):
            return ()
        self.world.repeatable = False
        return (f"{tool} {version} is passed over, since you may not read {directory}",)

    def entries(self, tool: Tool) -> list[Version]:
        """The versions that have a directory, with a binary in it or not. Ascending."""
        named = ((name, Version.release(name)) for name in self.world.names(self.folder(tool)))
        return sorted(version for name, version in named if version and str(version) == name)

    def versions(self, tool: Tool) -> list[Version]:
        return [version for version in self.entries(tool) if self.has(tool, version)]


class Shims:
    """The files that `tenv setup` writes under a root."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.directory = os.path.join(root, "bin")
        self.private = os.path.join(root, "libexec")
        self.manifest = os.path.join(self.private, "launcher.conf")
        self.script = os.path.join(self.private, "launcher.py")
        self.dispatcher = os.path.join(self.private, "tf" + EXE)

    @staticmethod
    def around(path: str) -> Shims:
        """Those that the shim at `path` is one of."""
        return Shims(os.path.dirname(os.path.dirname(path)))

    def path(self, name: str) -> str:
        return os.path.join(self.directory, name + EXE)

    def settings(self, world: World) -> dict[str, str]:
        """The manifest, which is empty before the first `tenv setup`."""
        lines = os.fsdecode(world.read(self.manifest) or b"").split("\n")
        return {key: value for key, _, value in (line.partition("=") for line in lines) if value}

    def chosen(self, world: World) -> list[str]:
        return self.settings(world).get("shims", "").split() or list(SHIM_NAMES)


def find_root(world: World, fallback: str = "") -> str:
    """`$TENV_ROOT`; else the root that the running program belongs to; else `~/.tenv`."""
    root = world.variable(settings.spelling(world, "TENV_ROOT")) or fallback or "~/.tenv"
    if root.startswith("~"):
        home = tree.home(world)
        root = home + root[1:] if home and root[1:2] in "/" else os.path.expanduser(root)
        if root.startswith("~"):
            raise TenvError("there is no home directory to keep versions in", "set TENV_ROOT")
    base = "" if os.path.isabs(root) else world.working_directory()
    return os.path.normpath(os.path.join(base, root))
