"""Which proxy a request goes through. httpx's own reading fails on ordinary NO_PROXY values."""

import ipaddress
import urllib.request

from tenv.errors import TenvError
from tenv.remote import urls

_SCHEMES = ("http", "https", "socks5", "socks5h")


def proxy_for(url: str) -> str:
    """The proxy's URL, or nothing."""
    scheme, host, port = urls.origin(url)
    settings = urllib.request.getproxies()
    kind = scheme if settings.get(scheme) else "all"
    proxy = settings.get(kind, "").strip()
    exceptions = settings.get("no", "").replace(",", " ").split()
    if not proxy or any(_covers(each, host, port) for each in exceptions):
        return ""
    if "://" not in proxy:
        proxy = f"http://{proxy}"
    if proxy.startswith("socks://"):  # as GNOME writes it
        proxy = "socks5" + proxy.removeprefix("socks")
    try:
        proxy_scheme, proxy_host, _ = urls.origin(proxy)
    except ValueError:
        proxy_scheme = proxy_host = ""
    if proxy_scheme not in _SCHEMES or not proxy_host:
        raise TenvError(
            f"{kind.upper()}_PROXY cannot be used",
            "write the proxy as http://host:port or socks5://host:port",
        )
    return proxy


def _covers(exception: str, host: str, port: int) -> bool:
    """One entry of NO_PROXY: `*`, a domain, an address or a network, perhaps with a port."""
    name = exception.lower().rpartition("://")[2].rstrip("/")
    if name.count(":") == 1 or "]:" in name:
        name, _, wanted_port = name.rpartition(":")
        if wanted_port != str(port):
            return False
    name = name.replace("[", "").replace("]", "")
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(name, strict=False)
    except ValueError:
        return name == "*" or f".{host}".endswith(f".{name.lstrip('*.')}")
