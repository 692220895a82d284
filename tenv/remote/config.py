"""Where a tool's releases are. A flag beats a variable, which beats `remote.yaml`."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from tenv import messages
from tenv.errors import TenvError
from tenv.formats.text import FileError, decode
from tenv.remote import urls
from tenv.store.layout import Store
from tenv.tools import HASHICORP_LAYOUT, Tool, find_tool

GITHUB = "https://github.com"
GITHUB_API = "https://api.github.com"

_INSTALL_MODES = ("direct", "api", "mirror")
_LIST_MODES = ("api", "html", "mirror")
_FILE_KEYS = (
    "url", "list_url", "install_mode", "list_mode",
    "old_base_url", "new_base_url", "selector", "part",
)  # fmt: skip


@dataclass(frozen=True)
class Options:
    """The flags that bear on downloads."""

    arch: str = ""
    github_token: str = field(default="", repr=False)
    key_file: str = ""
    remote_conf: str = ""
    remote_url: str = field(default="", repr=False)
    validation: str = ""


@dataclass(frozen=True, repr=False)
class Remote:
    tool: Tool
    url: str = ""  # empty for the vendor's own
    list_url: str = ""
    install_mode: str = "direct"
    list_mode: str = ""  # empty to go by the URL
    template: str = ""
    old_base_url: str = ""
    new_base_url: str = ""
    selector: str = "a"
    part: str = "href"
    login: tuple[str, str] | None = None
    is_sealed: bool = False  # no request may go elsewhere, not even for a key

    @property
    def vendor_site(self) -> str:
        return self.tool.site

    @property
    def vendor_api(self) -> str:
        if self.tool.layout == HASHICORP_LAYOUT:
            return self.tool.site
        return f"{GITHUB_API}/repos/{self.tool.repository}/releases"

    @property
    def site(self) -> str:
        """The base that stands for the vendor's site."""
        releases = f"/{self.tool.repository}/releases"
        return self.url.removesuffix(f"/repos{releases}").removesuffix(releases) or self.vendor_site


def remote_for(store: Store, tool: Tool, options: Options) -> Remote:
    environ = store.world.environ
    section = _file_section(store, tool, options)

    def setting(key: str, variable: str = "") -> tuple[str, str]:
        """The value, and the name of its source."""
        if variable and (value := environ.get(tool.prefix + variable, "").strip()):
            return value, tool.prefix + variable
        return section.get(key, ("", key))

    def mode(key: str, known: tuple[str, ...]) -> str:
        value, source = setting(key, key.upper())
        known = known if tool.tofudl_index else known[:2]
        if value and value not in known:
            raise TenvError(f"{source} is '{value}'", f"set it to one of {', '.join(known)}")
        return value

    vendor = Remote(tool)
    given = (options.remote_url, "--remote-url") if options.remote_url else setting("url", "REMOTE")
    url = urls.checked(*given)
    template = urls.checked(*setting("url_template", "URL_TEMPLATE"))
    old_base, new_base = (urls.checked(*setting(key)) for key in ("old_base_url", "new_base_url"))
    install_mode, list_mode = mode("install_mode", _INSTALL_MODES), mode("list_mode", _LIST_MODES)
    mirror = ""
    if not (url or new_base or (template and install_mode == "mirror")):
        url = mirror = urls.checked(environ.get("TENV_MIRROR", ""), "TENV_MIRROR", may_be_path=True)
    list_url = urls.checked(*setting("list_url", "LIST_URL"))
    user = environ.get(f"{tool.prefix}REMOTE_USER", "")
    configured = options.remote_url and urls.checked(*setting("url", "REMOTE"))
    if configured and urls.origin(configured) != urls.origin(url):
        user = ""  # the login is for the remote that the flag has replaced
    return Remote(
        tool,
        url="" if url == vendor.vendor_api or Remote(tool, url).site == vendor.site else url,
        list_url=list_url,
        install_mode="direct" if mirror else install_mode or "direct",
        list_mode="html" if mirror and not list_url else list_mode,
        template=template if install_mode == "mirror" else "",
        old_base_url=old_base or (new_base and vendor.site),
        new_base_url=new_base,
        selector=setting("selector")[0] or vendor.selector,
        part=setting("part")[0] or vendor.part,
        login=(user, environ.get(f"{tool.prefix}REMOTE_PASSWORD", "")) if user else None,
        is_sealed=bool(mirror),
    )


def _file_section(store: Store, tool: Tool, options: Options) -> dict[str, tuple[str, str]]:
    named = options.remote_conf or store.world.environ.get("TENV_REMOTE_CONF", "")
    path = os.path.abspath(named or os.path.join(store.root, "remote.yaml"))
    data = store.world.read(path)
    if data is None:
        if named:
            raise TenvError(f"the remote configuration {path} does not exist", "check the path")
        return {}
    from tenv.formats import yaml_nodes

    document = yaml_nodes.parse(decode(data), path)
    section = None
    for name, node in yaml_nodes.members(document).items():
        if find_tool(name) is tool:
            section = node
        elif not find_tool(name):
            messages.warn(
                f"{yaml_nodes.origin_of(node, path)}: '{name}' is no tool, and is ignored"
            )
    for part in (document, section):
        if part and (yaml_nodes.text_of(part) or yaml_nodes.items(part)):
            raise FileError(
                yaml_nodes.origin_of(part, path),
                "this is not a mapping",
                f"write `{tool.name}:` and below it keys such as `url: https://host/path`",
            )
    found = {}
    for key, node in yaml_nodes.members(section).items():
        origin = yaml_nodes.origin_of(node, path)
        if node.scalar is None:
            raise FileError(origin, f"{key} is not a single value", "write it as text")
        if key not in _FILE_KEYS:
            messages.warn(
                f"{origin}: the key '{key}' is ignored; tenv knows {', '.join(_FILE_KEYS)}"
            )
        found[key] = (yaml_nodes.text_of(node), f"{key} at {origin}")
    return found
