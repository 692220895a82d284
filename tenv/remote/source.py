"""One tool's releases at its remote: the URL of each file."""

from __future__ import annotations

import re
import threading
from functools import cached_property

from tenv import limits
from tenv.errors import TenvError
from tenv.remote import assets, formats, urls
from tenv.remote.config import Options, Remote
from tenv.remote.credentials import Credentials
from tenv.remote.errors import NotFoundError, RemoteError
from tenv.remote.fetching import Fetcher
from tenv.remote.github import GitHub
from tenv.tools import HASHICORP_LAYOUT
from tenv.version import Version
from tenv.world import World


class Source:
    def __init__(self, world: World, remote: Remote, options: Options) -> None:
        self.tool = remote.tool
        self.remote = remote
        self.fetcher = Fetcher(world, Credentials(world.environ, remote))
        self._has_index = self.tool.layout == HASHICORP_LAYOUT
        self._world = world
        self._options = options
        self._described: dict[Version, dict[str, str]] = {}
        self._lock = threading.Lock()

    @cached_property
    def github(self) -> GitHub:
        remote = self.remote
        api = remote.list_url if remote.list_mode in ("", "api") else ""
        releases = api or remote.url or remote.vendor_api
        if releases.endswith("/api/v3"):
            releases += f"/repos/{self.tool.repository}/releases"
        return GitHub(self.fetcher, self._world.environ, releases, self._options.github_token)

    def url(self, version: Version, name: str) -> str:
        remote = self.remote
        if remote.template:
            url = self._from_template(version, name)
        elif remote.install_mode == "api":
            url = self._from_api(version, name)
        else:
            url = self._direct(version, name)
        if remote.new_base_url and url.startswith(remote.old_base_url):
            return remote.new_base_url + url.removeprefix(remote.old_base_url)
        return url

    def fetch(self, version: Version, name: str) -> bytes:
        """A small file of a release."""
        return self.fetcher.get(self.url(version, name)).data

    def _direct(self, version: Version, name: str) -> str:
        return urls.below(self.remote.site, f"{assets.release_path(self.tool, version)}/{name}")

    def _from_template(self, version: Version, name: str) -> str:
        url = re.sub(r"\{\{\s*\.Version\s*\}\}", str(version), self.remote.template)
        url, found = re.subn(r"\{\{\s*\.Artifact\s*\}\}", name, url)
        if not found or "{{" in url:
            raise TenvError(
                f"{self.tool.prefix}URL_TEMPLATE cannot be filled in",
                "use {{ .Artifact }}, and no other field but {{ .Version }}",
            )
        return url

    def _from_api(self, version: Version, name: str) -> str:
        with self._lock:
            if version not in self._described:
                self._described[version] = self._describe(version)
        url = self._described[version].get(name)
        if url is None and self._has_index:  # its index has URLs only for the builds
            return self._direct(version, name)
        if url is None or not url.startswith(("https://", "http://")):
            place = urls.shown(self.github.releases)
            raise NotFoundError(f"{place} lists no {name} for {version}", "check the remote")
        remote = self.remote
        if url.startswith(f"{remote.vendor_site}/") and not remote.new_base_url:
            # A mirror's copy of the JSON still holds the vendor's URLs.
            return urls.below(remote.site, url.removeprefix(f"{remote.vendor_site}/"))
        return url

    def _describe(self, version: Version) -> dict[str, str]:
        url = self._direct(version, "index.json") if self._has_index else self.github.releases
        try:
            if not self._has_index:
                return self.github.assets(assets.tag(self.tool, version))
            index = formats.load_json(self.fetcher.get(url, limits.LIST_BYTES).data)
            builds = formats.objects(formats.member(index, "builds"))
        except ValueError as error:
            problem = f"could not read the release {version} at {urls.shown(url)} ({error})"
            raise RemoteError(problem, "check the remote's URL and install mode") from None
        located = (each for each in builds if str(each.get("url")).startswith("http"))
        return {str(each.get("filename")): str(each["url"]) for each in located}

    def own_key_url(self, fingerprint: str) -> str:
        """Where a remote that is not the vendor's may keep a key."""
        remote = self.remote
        site = remote.site if remote.url else remote.new_base_url
        return site and urls.below(site, f"keys/{fingerprint}.asc")
