"""The verified hashes that a lock holds for its versions."""

from __future__ import annotations

from tenv.errors import TenvError
from tenv.install.releases import Releases
from tenv.project.lockfile import Lock
from tenv.remote import assets
from tenv.tools import Tool, find_tool
from tenv.version import Version


class Hashes:
    """Verified hashes of releases. Those that a lock already has are never replaced."""

    def __init__(self, releases: Releases, old: Lock | None) -> None:
        self._releases = releases
        self._known = dict(old.hashes) if old else {}

    def fetch(self, tool: Tool, version: Version) -> Version:
        if not self._known.get((tool.name, version)):
            checksums = self._releases.checksums(tool, version)
            checksums.verify()
            self._releases.say_if_weakened(tool, version)
            names = {asset.name for asset in assets.all_assets(tool, version)}
            found = {name: checksums.hashes[name] for name in names & checksums.hashes.keys()}
            if not found:  # another version's file, however validly signed
                problem = f"{checksums.place} names no download of {tool} {version}"
                raise TenvError(problem, "tell whoever runs the remote")
            self._known[tool.name, version] = found
        return version

    def complete(self, lock: Lock) -> None:
        """Give the lock the hashes of its versions, and of no others."""
        wanted = {pair for tools in lock.roots.values() for pair in tools.items()}
        for name, version in sorted(wanted):
            if tool := find_tool(name):
                self.fetch(tool, version)
        lock.hashes = {pair: self._known[pair] for pair in wanted if pair in self._known}
