"""The names of a release's tag and files, for each platform."""

from __future__ import annotations

import platform
import sys
from typing import NamedTuple

from tenv.errors import TenvError
from tenv.tools import HASHICORP_LAYOUT, Tool
from tenv.version import Constraint, Version

SYSTEMS = ("darwin", "freebsd", "linux", "openbsd", "solaris", "windows")
ARCHITECTURES = ("386", "amd64", "arm", "arm64", "s390x")

_OTHER_NAMES = {
    "win32": "windows", "sunos": "solaris", "macos": "darwin",
    "x86_64": "amd64", "x64": "amd64", "aarch64": "arm64", "i386": "386", "i686": "386",
    "x86": "386", "armv6l": "arm", "armv7l": "arm", "armv8l": "arm",
}  # fmt: skip


class Platform(NamedTuple):
    system: str
    arch: str

    @staticmethod
    def parse(text: str) -> Platform:
        system, _, arch = text.lower().replace("/", "_").partition("_")
        found = Platform(_OTHER_NAMES.get(system, system), _OTHER_NAMES.get(arch, arch))
        if found.system not in SYSTEMS or found.arch not in ARCHITECTURES:
            raise TenvError(
                f"no tool is built for the platform '{text}'",
                f"use a system ({', '.join(SYSTEMS)}) and an architecture "
                f"({', '.join(ARCHITECTURES)}), as in linux_amd64",
            )
        return found

    @staticmethod
    def current(arch: str = "") -> Platform:
        system = sys.platform if sys.platform == "win32" else sys.platform.rstrip("0123456789")
        return Platform.parse(f"{system}_{arch or platform.machine()}")

    def with_emulated(self) -> list[Platform]:
        """Itself, then what it can also run."""
        emulates = self.arch == "arm64" and self.system in ("darwin", "windows")
        return [self, self._replace(arch="amd64")] if emulates else [self]

    def __str__(self) -> str:
        return f"{self.system}_{self.arch}"


class Asset(NamedTuple):
    name: str
    kind: str
    member: str  # the binary's name within an archive
    platform: Platform


def tag(tool: Tool, version: Version) -> str:
    rules = (Constraint.parse(text) for text in tool.unprefixed_tags)
    return str(version) if any(rule and rule.allows(version) for rule in rules) else f"v{version}"


def releases_path(tool: Tool) -> str:
    """The directory, under a site, that holds one directory for each release."""
    return tool.name if tool.layout == HASHICORP_LAYOUT else f"{tool.repository}/releases/download"


def release_path(tool: Tool, version: Version) -> str:
    name = str(version) if tool.layout == HASHICORP_LAYOUT else tag(tool, version)
    return f"{releases_path(tool)}/{name}"


def notes_url(tool: Tool, version: Version) -> str:
    return f"https://github.com/{tool.repository}/releases/tag/{tag(tool, version)}"


def checksums_name(tool: Tool, version: Version) -> str:
    return tool.checksums.format(version=version)


def assets_for(tool: Tool, version: Version, target: Platform) -> list[Asset]:
    """Those that the release may have, the kind that every mirror holds first."""
    spelled = {ours: theirs for ours, theirs, end in tool.spellings if not end or version < end}
    system, arch = (spelled.get(name, name) for name in target)
    exe = ".exe" if target.system == "windows" else ""
    fields = {"name": tool.name, "version": version, "os": system, "arch": arch, "exe": exe}
    stem, member = _template(tool, version, target).format(**fields), tool.member.format(**fields)
    kinds = tool.windows_kinds if exe and tool.windows_kinds else tool.kinds
    present = [kind for kind, since in kinds.items() if since <= version]
    return [Asset(stem + kind, kind, member, target) for kind in present]


def _template(tool: Tool, version: Version, target: Platform) -> str:
    for each in tool.renamed:
        if str(target).startswith(each.platform) and not (each.until and each.until <= version):
            return each.asset
    return tool.asset


def all_assets(tool: Tool, version: Version) -> list[Asset]:
    targets = (Platform(system, arch) for system in SYSTEMS for arch in ARCHITECTURES)
    return [asset for target in targets for asset in assets_for(tool, version, target)]
