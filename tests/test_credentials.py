"""A login goes to the host that it is for, and nowhere else."""

import base64
import json

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from support.site import Site, status

PASSWORD = "s3cret/#@é"
BASIC = "Basic " + base64.b64encode(f"ci:{PASSWORD}".encode()).decode()
API = "/repos/cloudposse/atmos/releases"


@pytest.fixture
def elsewhere(site):
    other = Site(site.directory, site.signer)
    yield other
    other.close()


def logins(site):
    return {
        request.headers.get("authorization")
        for request in site.requests
        if request.method != "CONNECT"
    }


@pytest.mark.parametrize("way", ["variables", "url"])
def test_a_redirect_to_another_host_gets_no_login_and_nothing_shows_it(box, site, elsewhere, way):
    site.publish("tofu", "1.6.1")

    def guard(reply):
        if reply.request_seen.headers.get("authorization") != BASIC:
            return reply.send(401)
        return reply.send(
            302, b"", {"Location": f"{elsewhere.url}{reply.request_seen.path}?sig=s3cret"}
        )

    site.interfere = guard
    box.tenv("tofu", "install", "1.6.1").fails("401")
    if way == "url":
        box.env["TOFUENV_REMOTE"] = site.url.replace("//", "//ci:s3cret%2F%23%40%C3%A9@")
    else:
        box.env |= {"TOFUENV_REMOTE_USER": "ci", "TOFUENV_REMOTE_PASSWORD": PASSWORD}
    box.env["TENV_GITHUB_TOKEN"] = "s3cret"
    shown = [box.tenv("-v", "tofu", "install", "1.6").ok()]
    for command in (
        "tofu install 9.9.9 -v",
        "tofu install --help",
        "doctor",
        "why tofu -v",
        "tofu list --json",
    ):
        shown.append(box.tenv(*command.split()))
    assert logins(elsewhere) == {None}
    assert "s3cret" not in str(shown)
    assert not [
        path for path in box.home.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()
    ]


def test_a_password_that_breaks_the_url_is_not_shown(box):
    result = box.tenv("tofu", "list-remote", "-u", "https://ci:12/s3cret@127.0.0.1:9")
    assert "s3cret" not in result.fails("--remote-url is not a URL").err


def test_a_password_in_a_url_without_its_scheme_is_not_shown(box):
    result = box.tenv("tofu", "list-remote", env={"TENV_MIRROR": "ci:s3cret@127.0.0.1:9/tools"})
    assert "s3cret" not in result.fails("TENV_MIRROR is not a URL").err


def test_a_login_stays_with_its_remote_and_beats_a_github_token_there(box, site, elsewhere):
    site.put(API, '[{"tag_name": "v1.200.0"}]')
    box.env |= {
        "ATMOS_REMOTE": site.url + API,
        "ATMOS_REMOTE_USER": "ci",
        "ATMOS_REMOTE_PASSWORD": PASSWORD,
    }
    box.tenv("at", "list-remote", "-t", "token").ok()
    box.tenv("at", "list-remote", "-u", elsewhere.url + API).ok()
    assert (logins(site), logins(elsewhere)) == ({BASIC}, {None})


def test_netrc_serves_its_own_machines_only(box, site, elsewhere):
    site.publish("tofu", "1.6.1")
    box.write(
        {".netrc": "machine 127.0.0.1 login a password b\ndefault login c password d\n"}, box.home
    )
    target = elsewhere.url.replace("127.0.0.1", "localhost")
    site.interfere = lambda reply: reply.send(
        302, b"", {"Location": target + reply.request_seen.path}
    )
    box.tenv("tofu", "install", "1.6.1", env={"NETRC": box.home / ".netrc"}).ok()
    assert (logins(site), logins(elsewhere)) == ({"Basic YTpi"}, {None})


def test_the_mirror_s_login_does_not_go_to_the_vendor_s_list_or_key(box, site, vendors):
    site.publish("terraform", "1.9.8")
    vendors.put("terraform/index.json", '{"versions": {"1.9.8": {}}}')
    env = {
        "TFENV_REMOTE_USER": "ci",
        "TFENV_REMOTE_PASSWORD": PASSWORD,
        "TFENV_LIST_URL": "https://releases.hashicorp.com",
    }
    box.tenv(
        "tf", "install", env=env | {"TFENV_HASHICORP_PGP_KEY": "https://www.hashicorp.com/key.asc"}
    ).ok()
    assert (logins(site), logins(vendors)) == ({BASIC}, {None})


def test_https_is_never_left_for_http_and_needs_a_trusted_certificate(box, vendors, elsewhere):
    del box.env["ATMOS_REMOTE"]
    vendors.interfere = status(302, Location=f"{elsewhere.url}/x")
    box.tenv("at", "install", "1.200.0").fails("redirects to the unsafe http://")
    assert elsewhere.requests == []
    box.tenv("at", "install", "1.200.0", env={"SSL_CERT_FILE": None}).fails(
        "is not trusted", "SSL_CERT_FILE"
    )
    box.tenv("at", "install", "1.200.0", env={"SSL_CERT_FILE": "gone"}).fails(
        "no readable certificate"
    )


@pytest.mark.parametrize(
    "way", ["TENV_GITHUB_TOKEN", "TOFUENV_GITHUB_TOKEN", "-t", "--github-token"]
)
def test_a_github_token_goes_to_the_api_alone(box, vendors, way):
    vendors.put(API, '[{"tag_name": "v1.200.0"}]')
    vendors.publish("atmos", "1.200.0")
    arguments, env = (
        ([way, "abc"], {"TENV_GITHUB_TOKEN": "weaker"}) if way[0] == "-" else ([], {way: "abc"})
    )
    box.tenv("at", "install", *arguments, env=env).ok()
    seen = {(r.host, r.headers.get("authorization")) for r in vendors.requests if r.method == "GET"}
    assert seen == {("api.github.com", "Bearer abc"), ("github.com", None)}


@pytest.mark.parametrize("installation", [None, "77"])
def test_a_github_app_s_token_is_fetched_only_when_needed(box, vendors, installation):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    box.write({"app.pem": pem})
    env = {"TENV_GITHUB_APP_ID": "42", "TENV_GITHUB_APP_INSTALLATION_ID": installation}
    env |= (
        {"TENV_GITHUB_APP_PEM": pem.decode()}
        if installation
        else {"TENV_GITHUB_APP_PEM_FILE": "app.pem"}
    )
    vendors.put(API, '[{"tag_name": "v1.200.0"}]')
    vendors.script("/app/installations", status(200, b'[{"id": 5}, {"id": 6}]'))
    vendors.script("/access_tokens", status(201, json.dumps({"token": "short-lived"}).encode()))
    vendors.publish("atmos", "1.200.0")

    box.tenv("at", "install", "1.200.0", env=env).ok()
    assert logins(vendors) == {None}
    box.tenv("at", "list-remote", env=env).ok()
    [exchange] = [request for request in vendors.requests if request.method == "POST"]
    assert exchange.path == f"/app/installations/{installation or 5}/access_tokens"
    assert (
        jwt.decode(exchange.headers["authorization"][7:], key.public_key(), ["RS256"])["iss"]
        == "42"
    )
    assert vendors.requests[-1].headers["authorization"] == "Bearer short-lived"
    box.tenv("at", "list-remote", env=env | {"TENV_GITHUB_APP_PEM": "junk"}).fails(
        "no usable private key"
    )
