"""Which login, if any, goes with a request. Each is bound to one scheme, host and port."""

import netrc
import os
from collections.abc import Mapping
from functools import cached_property

from tenv import messages
from tenv.remote import http, urls
from tenv.remote.config import GITHUB_API, Remote


class Credentials:
    def __init__(self, environ: Mapping[str, str], remote: Remote) -> None:
        self._environ = environ
        self._logins = {}
        places = [remote.template, remote.new_base_url, remote.url, remote.list_url]
        vendors = (urls.origin(remote.vendor_site), urls.origin(GITHUB_API))
        own = [place for place in places if place and urls.origin(place) not in vendors]
        if remote.login and own:
            self._logins[urls.origin(own[0])] = remote.login
        for place in filter(None, places):
            if login := urls.user_and_password(place):
                self._logins[urls.origin(place)] = login

    def authorization(self, url: str) -> str | None:
        origin = urls.origin(url)
        login = (
            urls.user_and_password(url) or self._logins.get(origin) or self._netrc.get(origin[1])
        )
        return http.basic(login) if login else None

    @cached_property
    def _netrc(self) -> dict[str, tuple[str, str]]:
        """By host. Its `default` entry is not used: that would go to every host."""
        name = "~/_netrc" if os.name == "nt" else "~/.netrc"
        path = self._environ.get("NETRC") or os.path.expanduser(name)
        try:
            hosts = netrc.netrc(path).hosts if os.path.isfile(path) else {}
        except (netrc.NetrcParseError, OSError, ValueError):
            # The parser's message can quote a password.
            messages.warn(f"{path} cannot be read, so no login is taken from it")
            return {}
        return {host.lower(): (login, password) for host, (login, _, password) in hosts.items()}
