"""Each mode and setting of a remote, and a real company mirror."""

import json
import socket
import subprocess

import pytest
from support.binaries import linux_only, system_program
from support.box import wait_until
from support.site import PARENTS, REMOTE_VARIABLES

PREFIXES = {
    "tofu": "TOFUENV_",
    "terraform": "TFENV_",
    "terragrunt": "TG_",
    "terramate": "TM_",
    "atmos": "ATMOS_",
}
VERSION = "1.7.0"


def describe(site, tool, release):
    """The vendor's JSON for one release, with its absolute URLs, and its list."""
    names = [path.name for path in release.directory.iterdir()]
    if tool == "terraform":
        url = f"https://releases.hashicorp.com{release.path}/{release.asset.name}"
        site.put(
            f"{release.path}/index.json",
            json.dumps({"builds": [{"filename": release.asset.name, "url": url}]}),
        )
        site.put("terraform/index.json", json.dumps({"versions": {VERSION: {}}}))
        return f"{release.path}/index.json"
    api = f"/repos/{PARENTS[tool].removesuffix('/download')}"
    listed = [
        {"name": name, "browser_download_url": f"https://github.com{release.path}/{name}"}
        for name in names
    ]
    replies = {
        api: [{"tag_name": f"v{VERSION}"}],
        f"{api}/tags/v{VERSION}": {"assets_url": f"https://api.github.com{api}/1/assets"},
        f"{api}/1/assets": listed,
    }
    site.interfere = lambda reply: (
        reply.request_seen.path in replies
        and reply.send(200, json.dumps(replies[reply.request_seen.path]).encode())
    )
    return f"{api}/tags/v{VERSION}"


@pytest.mark.parametrize("tool", PREFIXES)
def test_mode_api_on_a_mirror_whose_json_holds_the_vendor_s_urls(box, site, tool):
    release, prefix = site.publish(tool, VERSION), PREFIXES[tool]
    described = describe(site, tool, release)
    remote = site.url + ("" if tool == "terraform" else described.partition("/tags")[0])
    env = {f"{prefix}REMOTE": remote, f"{prefix}INSTALL_MODE": "api", f"{prefix}LIST_MODE": "api"}
    box.tenv(tool, "install", env=env).ok()
    assert {described, f"{release.path}/{release.asset.name}"} <= set(site.paths)


@pytest.mark.parametrize("tool", PREFIXES)
def test_each_tool_s_remote_list_url_and_login(box, site, tool):
    site.publish(tool, VERSION)
    site.put(f"lists/{PARENTS[tool]}/v0.0.99/x", "")
    prefix = PREFIXES[tool]
    env = dict.fromkeys(REMOTE_VARIABLES) | {f"{prefix}REMOTE": f"{site.url}/"}
    env |= {f"{prefix}REMOTE_USER": "a", f"{prefix}REMOTE_PASSWORD": "b"}
    assert box.tenv(tool, "list-remote", env=env) == (0, f"{VERSION}\n", "")
    assert site.requests[-1].headers["authorization"] == "Basic YTpi"
    for list_url in ("lists", f"lists/{PARENTS[tool]}"):
        env |= {f"{prefix}LIST_URL": f"{site.url}/{list_url}", f"{prefix}LIST_MODE": "html"}
        assert box.tenv(tool, "list-remote", env=env).out == "0.0.99\n"
    box.tenv(tool, "list-remote", env={f"{prefix}LIST_MODE": "ftp"}).fails(
        f"{prefix}LIST_MODE is 'ftp'"
    )


def test_a_tofudl_mirror(box, site):
    release = site.publish("tofu", VERSION, kinds=[".zip", ".tar.gz"])
    release.asset.unlink()
    release.directory.rename(site.directory / VERSION)
    site.put("api.json", json.dumps({"versions": [{"id": VERSION}]}))
    env = {"TOFUENV_REMOTE": None, "TOFUENV_INSTALL_MODE": "mirror", "TOFUENV_LIST_MODE": "mirror"}
    env |= {
        "TOFUENV_LIST_URL": f"{site.url}/api.json",
        "TOFUENV_URL_TEMPLATE": site.url + "/{{ .Version }}/{{.Artifact}}",
    }
    box.tenv("tofu", "install", env=env).ok()
    assert not any(path.endswith(".zip") for path in site.paths)


def test_a_flag_beats_a_variable_which_beats_the_file(box, site):
    for index, name in enumerate(["flag", "variable", "conf-flag", "conf-variable", "default"]):
        site.put(f"{name}/terraform/0.0.{index}/x", "")
        text = f"# é\r\nterraform:\r\n  url: {site.url}/{name}\r\n  list_mode: html\r\n"
        box.write({box.root / "remote.yaml" if name == "default" else name: text.encode("utf-16")})
    env = {"TFENV_REMOTE": f"{site.url}/variable", "TENV_REMOTE_CONF": "conf-variable"}
    for flag in ("-u", "--remote-url"):
        assert box.tenv("tf", "list-remote", flag, f"{site.url}/flag", env=env).out == "0.0.0\n"
    assert box.tenv("tf", "list-remote", "-c", "conf-flag", env=env).out == "0.0.1\n"
    env["TFENV_REMOTE"] = None
    for flag in ("-c", "--remote-conf"):
        assert box.tenv("tf", "list-remote", flag, "conf-flag", env=env).out == "0.0.2\n"
    assert box.tenv("tf", "list-remote", env=env).out == "0.0.3\n"
    assert box.tenv("tf", "list-remote", env={"TFENV_REMOTE": None}).out == "0.0.4\n"
    box.tenv("tf", "list-remote", "-c", "gone").fails("does not exist")


@pytest.mark.parametrize("part", ["'#text'", "data-version"])
def test_remote_yaml_s_rewrite_selector_and_part(box, site, part):
    describe(site, "tofu", site.publish("tofu", VERSION))
    site.put(
        "page",
        f'<a href="9.9.9/">9.9.9</a><td class="v" data-version="v{VERSION}">Release {VERSION}</td>',
    )
    conf = f"""
tofu:
  list_url: {site.url}/page
  list_mode: html
  install_mode: direct
  selector: td.v
  part: {part}
  old_base_url: https://github.com
  new_base_url: {site.url}
  colour: blue
"""
    box.write({"remote.yaml": conf}, box.root)
    result = box.tenv("tofu", "install", env={"TOFUENV_REMOTE": None}).ok()
    assert "remote.yaml:10: the key 'colour' is ignored" in result.err
    assert box.installed("tofu") == [VERSION]


def test_a_mistake_in_remote_yaml_does_not_quietly_mean_the_vendor(box):
    box.write({"remote.yaml": "terrafrom: {url: x}\ntf:\n  url: [x]\n"}, box.root)
    box.tenv("tf", "list-remote").fails(
        "remote.yaml:1: 'terrafrom' is no tool", "remote.yaml:3: url is not a single value"
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def serve():
    started = []

    def start(port, *command):
        started.append(subprocess.Popen(command, stdout=subprocess.DEVNULL))
        wait_until(lambda: listens(port))

    yield start
    for process in started:
        process.terminate()
        process.wait()


@linux_only
def test_a_real_nginx_with_tls_and_a_login_directly_and_through_a_real_proxy(
    box, site, authority, serve
):
    site.publish_all("tofu", "1.6.1", "1.7.0")
    top, port, proxy_port = box.top, free_port(), free_port()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        top / "server.pem"
    )
    authority.cert_pem.write_to_path(top / "ca.pem")
    temporary = "".join(
        f"{kind}_temp_path {top}/tmp;"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    nginx = f"""daemon off; master_process off; pid {top}/nginx.pid; events {{}}
        http {{ {temporary} access_log off; server {{
            listen 127.0.0.1:{port} ssl;
            ssl_certificate {top}/server.pem; ssl_certificate_key {top}/server.pem;
            auth_basic mirror; auth_basic_user_file {top}/users;
            location /artifacts/ {{ alias {site.directory}/; autoindex on; }}
        }} }}"""
    proxy = f'Listen 127.0.0.1\nPort {proxy_port}\nBasicAuth p q\nLogFile "{top}/proxy.log"\nLogLevel Connect\n'
    box.write({"nginx.conf": nginx, "users": "ci:{PLAIN}secret\n", "proxy.conf": proxy}, top)
    serve(port, system_program("nginx"), "-e", top / "nginx.log", "-c", top / "nginx.conf")
    serve(proxy_port, system_program("tinyproxy"), "-d", "-c", top / "proxy.conf")

    box.env |= {
        "TOFUENV_REMOTE": f"https://127.0.0.1:{port}/artifacts",
        "SSL_CERT_FILE": str(top / "ca.pem"),
    }
    box.tenv("tofu", "install", "1.6").fails("401 Unauthorized")
    box.env |= {"TOFUENV_REMOTE_USER": "ci", "TOFUENV_REMOTE_PASSWORD": "secret"}
    box.tenv("tofu", "install", "1.6").ok()
    assert "CONNECT 127" not in (top / "proxy.log").read_text()
    box.tenv(
        "tofu",
        "install",
        "1.7",
        env={"NO_PROXY": None, "HTTPS_PROXY": f"http://p:q@127.0.0.1:{proxy_port}"},
    ).ok()
    assert f"CONNECT 127.0.0.1:{port}" in (top / "proxy.log").read_text()
    assert (box.installed("tofu"), site.requests) == (["1.6.1", "1.7.0"], [])
