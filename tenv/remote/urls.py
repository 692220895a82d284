"""Taking URLs apart without letting their secrets out."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit, urlunsplit

from tenv.errors import TenvError

_PORTS = {"http": 80, "https": 443}


def shown(url: str) -> str:
    """Without its user, password and query, any of which may be a secret."""
    parts = urlsplit(url)
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], parts.path, "", ""))


def origin(url: str) -> tuple[str, str, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or _PORTS.get(parts.scheme, 0)


def user_and_password(url: str) -> tuple[str, str] | None:
    parts = urlsplit(url)
    return (unquote(parts.username), unquote(parts.password or "")) if parts.username else None


def below(base: str, path: str) -> str:
    """`path` under `base`, which keeps its query."""
    parts = urlsplit(base)
    return urlunsplit(parts._replace(path=f"{parts.path.rstrip('/')}/{path}"))


def local_path(url: str) -> Path | None:
    if not url.startswith("file:"):
        return None
    from urllib.request import url2pathname

    return Path(url2pathname(urlsplit(url).path))


def checked(value: str, setting: str, *, may_be_path: bool = False) -> str:
    """A setting's value as a URL. The error leaves the value out, since it may hold a password."""
    value = value.strip()
    if not value:
        return ""
    if may_be_path and "://" not in value and not re.match(r"[^/\\]+:[^/\\]*@", value):
        return Path(value).expanduser().absolute().as_uri()
    try:
        scheme, host, _ = origin(value)
        # An unescaped / or # in a password would move the rest of it out of the part we hide.
        has_stray_login = "@" in value and ":" in value.partition("://")[2].partition("@")[0]
        is_valid = scheme == "file" or (
            scheme in _PORTS
            and host
            and not (has_stray_login and "@" not in urlsplit(value).netloc)
        )
    except ValueError:
        is_valid = False
    if not is_valid:
        raise TenvError(
            f"{setting} is not a URL",
            "write it as https://host/path, with any password percent-encoded",
        )
    return value.rstrip("/")
