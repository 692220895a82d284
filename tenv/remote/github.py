"""GitHub's REST API, or a server that speaks it."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from tenv import limits
from tenv.errors import TenvError
from tenv.remote import formats, urls
from tenv.remote.config import GITHUB, GITHUB_API
from tenv.remote.errors import RemoteError
from tenv.remote.fetching import Fetcher, Reply


class GitHub:
    def __init__(
        self, fetcher: Fetcher, environ: Mapping[str, str], releases: str, token: str
    ) -> None:
        """`releases` is the URL of a repository's releases in the API."""
        self.releases = releases
        self._root = releases.partition("/repos/")[0]
        self._fetcher = fetcher
        self._environ = environ
        self._given_token = token

    def refs_url(self, repository: str) -> str:
        site = GITHUB if self._root == GITHUB_API else self._root.removesuffix("/api/v3")
        return f"{site}/{repository}.git/info/refs?service=git-upload-pack"

    def _takes_token(self, url: str) -> bool:
        """GitHub's API does; so does a server named as the API, over TLS, if it has no login."""
        scheme, host, _ = origin = urls.origin(url)
        if origin != urls.origin(self.releases) or origin == urls.origin(GITHUB_API):
            return origin == urls.origin(self.releases)
        is_private = scheme == "https" or host in ("localhost", "127.0.0.1", "::1")
        return is_private and not self._fetcher.has_login(url)

    def get(self, url: str, etag: str = "") -> Reply:
        token = self._token if self._takes_token(url) else ""
        return self._fetcher.get(url, limits.LIST_BYTES, etag=etag, token=token)

    def pages(self, url: str, etag: str = "") -> Iterator[Reply]:
        following = f"{url}{'&' if '?' in url else '?'}per_page=100"
        for _ in range(limits.LIST_PAGES):
            reply = self.get(following, etag)
            yield reply
            if not reply.next_url:
                return
            following, etag = self.kept_on_server(reply.next_url), ""
        problem = f"{urls.shown(url)} has more than {limits.LIST_PAGES} pages"
        raise RemoteError(problem, "check the remote's URL")

    def kept_on_server(self, url: str) -> str:
        """A mirror of the API hands on GitHub's own links."""
        if url.startswith(f"{GITHUB_API}/"):
            return self._root + url.removeprefix(GITHUB_API)
        if urls.origin(url)[0] == "file":
            raise RemoteError(f"{urls.shown(self.releases)} links to a file", "check the remote")
        return url

    def assets(self, tag: str) -> dict[str, str]:
        """The download URL of each asset, by name."""
        release = formats.load_json(self.get(urls.below(self.releases, f"tags/{tag}")).data)
        if isinstance(release, dict) and release.get("assets_url"):
            pages = self.pages(self.kept_on_server(str(release["assets_url"])))
            assets = [
                each for page in pages for each in formats.objects(formats.load_json(page.data))
            ]
        else:
            assets = formats.objects(formats.member(release, "assets"))
        return {str(each.get("name")): str(each.get("browser_download_url")) for each in assets}

    @cached_property
    def _token(self) -> str:
        names = ("TENV_GITHUB_TOKEN", "TOFUENV_GITHUB_TOKEN")
        given = next(filter(None, [self._given_token, *map(self._environ.get, names)]), "").strip()
        if given and not (given.isascii() and given.isprintable()):
            raise TenvError("the GitHub token holds characters that no token has", "set it again")
        app = self._environ.get("TENV_GITHUB_APP_ID", "")
        return given or (app and self._app_token(app))

    def _app_token(self, app: str) -> str:
        proof = self._app_proof(app)
        url = f"{self._root}/app/installations"
        try:
            installation = self._environ.get("TENV_GITHUB_APP_INSTALLATION_ID")
            if not installation:
                listed = formats.objects(
                    formats.load_json(self._fetcher.get(url, token=proof).data)
                )
                installation = str(formats.member(next(iter(listed), None), "id"))
            url = f"{url}/{installation}/access_tokens"
            reply = self._fetcher.get(url, token=proof, method="POST")
            return str(formats.member(formats.load_json(reply.data), "token"))
        except ValueError:
            raise TenvError(
                f"{urls.shown(url)} gave no token for the GitHub App {app}",
                "check that the app is installed, and TENV_GITHUB_APP_INSTALLATION_ID",
            ) from None

    def _app_proof(self, app: str) -> str:
        import jwt

        key = self._environ.get("TENV_GITHUB_APP_PEM", "").replace("\\n", "\n").encode()
        if not key and (path := self._environ.get("TENV_GITHUB_APP_PEM_FILE")):
            key = Path(path).read_bytes()
        now = int(time.time())
        try:
            # Dated a minute back, in case our clock is ahead of GitHub's.
            return jwt.encode({"iss": app, "iat": now - 60, "exp": now + 540}, key, "RS256")
        except (ValueError, TypeError, AttributeError, jwt.PyJWTError):
            raise TenvError(
                "the GitHub App has no usable private key",
                "set TENV_GITHUB_APP_PEM or TENV_GITHUB_APP_PEM_FILE to its RSA key",
            ) from None
