"""Remote state, through `tenv state --remote` and state_guard. Every server is on loopback."""

import base64
import hashlib
import json
import re
import socket
import sys
import time

import httpx
import pytest
import trustme
from support import backends, teams
from support.backends import cloud, hcp_workspace
from support.binaries import posix_only, real
from support.box import write_program
from support.states import SECRET, backend, encrypted, record, state, workspaces

GUARD = {"tenv.toml": "state_guard = true\n"}
MIB = 1024 * 1024


@pytest.fixture
def box(box, authority):
    box.put("tofu", "1.9.1", "1.11.5")
    box.write({".opentofu-version": "1.9.1"})
    authority.cert_pem.write_to_path(box.top / "ca.pem")
    box.env |= {"SSL_CERT_FILE": str(box.top / "ca.pem"), "AWS_EC2_METADATA_DISABLED": "true"}
    return box


@pytest.fixture
def server():
    with backends.Server() as started:
        yield started


@pytest.fixture
def secure(authority):
    with backends.Server(authority) as started:
        yield started


@pytest.fixture
def dead():
    """A port of our own, on which nothing answers."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


def roots(box, **configurations):
    box.write({f"{name}/main.tf": text for name, text in configurations.items()})


def read(box, *arguments, **env):
    """By root: its writer, else its error, else its status."""
    result = box.tenv("state", "--remote", "--json", *arguments, env=env)
    said = r"tenv: reading remote state for \d+ roots?\n(tenv: warning: only the selected .*\n)*"
    assert re.fullmatch(said, result.err) and "hunter2" not in result.err, result
    assert SECRET not in result.out and "hunter2" not in result.out
    rows = result.json()
    assert result.status == any(row["status"] == "error" for row in rows)
    return {
        row["path"]: f"{row['engine']} {row['version']}"
        if row["version"]
        else row["error"] or row["status"]
        for row in rows
    }


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def test_http_reports_each_root_whatever_becomes_of_the_others(box, server, dead):
    server.files = {"/a": state("1.9.1", "tofu"), "/sealed": encrypted(), "/junk": "<html>"}
    server.files["/denied"] = lambda _: (403, SECRET)
    names = ("a", "sealed", "junk", "denied", "new")
    roots(
        box, **{name: backend("http", address=f"{server.url}/{name}?t=hunter2") for name in names}
    )
    roots(box, down=backend("http", address=f"http://me:hunter2@{dead}/"), part=backend("http"))
    roots(box, unknown='terraform {\n backend "http" { address = var.address }\n}')
    assert {row["status"] for row in box.tenv("state", "--json").ok().json()} == {"not-read"}
    assert server.requests == []
    found = read(box)
    assert [found[name] for name in names if name != "denied"] == [
        "tofu 1.9.1",
        "encrypted",
        "damaged",
        "none",
    ]
    assert "/denied answered 403" in found["denied"] and "cannot be read" in found["down"]
    assert (
        "has no address" in found["part"]
        and "address at <project>/unknown/main.tf:2" in found["unknown"]
    )
    assert {request.command for request in server.requests} == {"GET"}
    assert "TENV_OFFLINE" in read(box, "a", TENV_OFFLINE="true")["."]


def test_http_logins_go_only_to_the_backends_host(box, server, secure):
    secure.files["/a"] = state("1.9.8")
    server.files["/a"] = lambda _: (302, f"{secure.url}/a")
    box.write({".netrc": "machine 127.0.0.1 login netrc password netrc"}, box.home)
    box.write({"main.tf": backend("http", address=f"{server.url}/stale")})
    box.write({".terraform/terraform.tfstate": record("http", address=f"{server.url}/a", username=None, headers={"X-A": "b"})})  # fmt: skip
    assert read(box, TF_HTTP_USERNAME="me", TF_HTTP_PASSWORD="hunter2") == {".": "terraform 1.9.8"}
    assert (server.logins(), secure.logins()) == ({basic("me", "hunter2")}, {None})
    assert server.requests[0].headers["X-A"] == "b"


def test_http_heeds_its_tls_settings_and_hides_a_bad_header(box, secure, authority):
    secure.files["/"] = state("1.9.8")
    client = authority.issue_cert("client")
    pems = {
        "client_ca_certificate_pem": authority.cert_pem,
        "client_private_key_pem": client.private_key_pem,
    }
    pems = {name: pem.bytes().decode() for name, pem in (pems | {"client_certificate_pem": client.cert_chain_pems[0]}).items()}  # fmt: skip
    settings = {"plain": {}, "any": {"skip_cert_verification": True}, "own": pems}
    settings["header"] = {"skip_cert_verification": True, "headers": {"Token": "hunter2\n"}}
    roots(
        box,
        **{name: backend("http", address=secure.url, **each) for name, each in settings.items()},
    )
    found = read(box, SSL_CERT_FILE=None)
    assert found["any"] == found["own"] == "terraform 1.9.8"
    assert "certificate" in found["plain"] and "***" in found["header"]


def test_a_large_state_is_read_only_as_far_as_its_writer_shows(box, server):
    server.files = {"/": state("1.9.1", "tofu", outputs=MIB, attributes=60 * MIB)}
    box.write({"main.tf": backend("http", address=server.url)})
    assert read(box) == {".": "tofu 1.9.1"}
    assert server.sent < 30 * MIB  # of which most lies unread in the kernel's buffers


def test_terragrunt_names_the_backend(box, server):
    server.files = {"/live/a": state("1.9.8"), "/b": state("1.11.5")}
    config = (
        f'{{ address = "{server.url}/${{path_relative_to_include()}}", retry_max = run_cmd("x") }}'
    )
    box.write({"root.hcl": f'remote_state {{\n backend = "http"\n config = {config}\n}}'})
    box.write({"live/a/terragrunt.hcl": 'include { path = find_in_parent_folders("root.hcl") }'})
    contents = backend("http", address=f"{server.url}/${{basename(get_terragrunt_dir())}}")
    box.write({"live/b/terragrunt.hcl": f'generate "b" {{\n path = "b.tf"\n if_exists = "overwrite"\n contents = <<E\n{contents}E\n}}'})  # fmt: skip
    assert read(box) == {"live/a": "terraform 1.9.8", "live/b": "tofu 1.11.5"}


def test_the_guard_opens_a_socket_only_for_a_write_and_fails_closed(box, server):
    box.write({"main.tf": backend("http", address=server.url)})
    server.files["/"] = state("1.11.5")
    box.run("tofu", "apply").ok()
    box.write(GUARD)
    box.run("tofu", "plan").ok()
    assert "will first read the state" in box.tenv("why").ok().out
    assert "will first read the state" in box.tenv("why", "tofu", "--", "apply").ok().out
    assert server.requests == []
    box.run("tofu", "apply").refused("OpenTofu 1.11.5 wrote http://127.0.0.1", "is older")
    box.tenv("tofu", "exec", "1.9.1", "--", "apply").refused("is older")
    del server.files["/"]
    for _ in range(2):  # which must not be saved
        assert box.version_of("tofu", "apply") == "OpenTofu v1.9.1"
    server.files["/"] = lambda _: (401, "")
    box.run("tofu", "apply").refused("answered 401", "TENV_IGNORE_STATE_GUARD=true")
    assert box.version_of("tofu", "apply", env={"TENV_IGNORE_STATE_GUARD": "true"})


def test_a_first_migration_is_judged_by_the_file_that_it_moves(box):
    box.write({"main.tf": backend("s3"), **GUARD})
    assert box.version_of("tofu", "init", "-force-copy", "-backend-config=b.hcl")
    box.write({"terraform.tfstate": state("1.11.5")})
    box.run("tofu", "init", "-migrate-state").refused("is older")


@pytest.mark.parametrize("kind", ["s3", "gcs", "azurerm", "kubernetes", "pg"])
def test_without_the_extra_the_error_gives_the_command(box, server, kind):
    server.files["/"] = state("1.9.8")
    roots(box, cloud=backend(kind), plain=backend("http", address=server.url))
    script = "import sys; sys.modules.update(dict.fromkeys(['botocore', 'google', 'azure', 'kubernetes', 'psycopg'])); "
    script += "from tenv.cli.main import main; main()"
    result = box.run(sys.executable, "-I", "-c", script, "state", "--remote")
    assert (
        result.status == (kind not in ("kubernetes", "pg"))
        and "`tenv self update --with state`" in result.out
    )
    assert "terraform 1.9.8" in result.out


class S3:
    def __init__(self, url, requests):
        import boto3

        self.url, self.requests = url, requests
        keys = {"aws_access_key_id": "setup", "aws_secret_access_key": "made-up"}
        self.client = boto3.client("s3", "us-east-1", endpoint_url=url, **keys)
        self.client.create_bucket(Bucket="states")

    def put(self, key, text):
        self.client.put_object(Bucket="states", Key=key, Body=text)

    def backend(self, key, **settings):
        place = {"bucket": "states", "key": key, "region": "us-east-1", "use_path_style": True}
        return backend("s3", **place | {"endpoints": {"s3": self.url, "sts": self.url}} | settings)

    def reader_of(self, key):
        request = next(r for r in reversed(self.requests) if r["PATH_INFO"] == f"/states/{key}")
        return re.search("Credential=(.*?)/", request["HTTP_AUTHORIZATION"])[1]


@pytest.fixture(scope="module")
def moto():
    with backends.moto() as started:
        yield S3(*started)


@pytest.fixture
def s3(box, moto):
    box.env |= {"AWS_ACCESS_KEY_ID": "variable", "AWS_SECRET_ACCESS_KEY": "hunter2"}
    box.env["AWS_ENDPOINT_URL"] = moto.url
    return moto


@pytest.mark.parametrize("kind", ["s3", "http"])
def test_real_opentofu_writes_and_tenv_reads(box, s3, server, kind):
    for version in ("1.9.1", "1.11.5"):
        box.put("tofu", version, content=real("tofu", version))
    skips = ("skip_credentials_validation", "skip_metadata_api_check", "skip_requesting_account_id")
    block = s3.backend("real", **dict.fromkeys(skips, True)) if kind == "s3" else backend("http")
    box.write({"main.tf": block + 'resource "terraform_data" "a" {}\n', **GUARD})
    box.write({".opentofu-version": "1.11.5"})
    box.run("tofu", "init", *[f"-backend-config=address={server.url}/a"][: kind == "http"]).ok()
    assert read(box) == {".": "none"}
    box.run("tofu", "apply", "-auto-approve").ok()
    assert read(box) == {".": "tofu 1.11.5"}
    box.write({".opentofu-version": "1.9.1"})
    if kind == "s3":  # whose settings differ between these versions
        box.run("tofu", "init", "-reconfigure").ok()
    box.run("tofu", "destroy", "-auto-approve").refused("OpenTofu 1.11.5 wrote", "is older")
    box.run("tofu", "destroy", "-auto-approve", env={"TENV_IGNORE_STATE_GUARD": "true"}).ok()
    assert read(box) == {".": "None 1.9.1"}


def test_s3_heeds_workspaces_profiles_roles_and_endpoints(box, s3, dead):
    role = "arn:aws:iam::123456789012:role/state"
    box.write({".aws/credentials": "[team]\naws_access_key_id=team\naws_secret_access_key=hunter2"}, box.home)  # fmt: skip
    box.write({"file/keys": "[default]\naws_access_key_id=file\naws_secret_access_key=hunter2"})
    web = {"role_arn": role, "web_identity_token": "hunter2-token"}
    logins = {
        "variable": {},
        "team": {"profile": "team"},
        "static": {"access_key": "static", "secret_key": "hunter2"},
        "file": {"profile": "default", "shared_credentials_files": ["missing", "keys"]},
        "role": {"assume_role": {"role_arn": role, "external_id": "outside", "tags": {"a": "b"}}},
        "oldrole": {"role_arn": role},
        "web": {"assume_role_with_web_identity": web},
    }
    for name, login in logins.items():
        s3.put(name, state("1.9.1", "tofu"))
        roots(box, **{name: s3.backend(name, **login)})
    config = f'{{ bucket = "states", key = "unit", region = "us-east-1", endpoint = "{s3.url}" }}'
    box.write({"unit/terragrunt.hcl": f'iam_role = "{role}"\nremote_state {{\n backend = "s3"\n config = {config}\n}}'})  # fmt: skip
    for key, text in {"unit": state("1.9.8"), "env:/prod/k": state("1.5.7"), "w/prod/k": state("1.6.6"), "empty": ""}.items():  # fmt: skip
        s3.put(key, text)
    s3.put("far", state("1.9.1", "terraform", outputs=MIB))
    roots(box, prod=s3.backend("k"), prefix=s3.backend("k", workspace_key_prefix="w"))
    box.write(
        dict.fromkeys(["prod/.terraform/environment", "prefix/.terraform/environment"], "prod")
    )
    roots(box, **{name: s3.backend(name) for name in ("empty", "far", "new")})
    roots(box, nobucket=s3.backend("k", bucket="other"), noprofile=s3.backend("k", profile="x"))
    s3.requests.clear()

    found = read(box, AWS_ENDPOINT_URL_S3=f"http://{dead}")
    assert "NoSuchBucket" in found.pop("nobucket") and found.pop("noprofile") == "none"
    assert "profile (x)" in read(box, "noprofile", AWS_ACCESS_KEY_ID=None)["."]
    assert found == dict.fromkeys(logins, "tofu 1.9.1") | {
        "unit": "terraform 1.9.8", "prod": "terraform 1.5.7", "prefix": "terraform 1.6.6",
        "far": "terraform 1.9.1", "empty": "none", "new": "none",
    }  # fmt: skip
    for name in ("variable", "team", "static", "file"):
        assert s3.reader_of(name) == name
    for name in ("role", "oldrole", "web", "unit"):
        assert s3.reader_of(name).startswith("ASIA")
    for request in s3.requests:
        assert request["PATH_INFO"] in ("/", "/states", "/other") or (request["REQUEST_METHOD"], "HTTP_RANGE" in request) == ("GET", True)  # fmt: skip


@posix_only
def test_a_root_with_no_default_state_is_locked_by_its_other_workspaces(box, site, s3):
    site.publish_all("terraform", "1.5.7", "1.9.8")
    (box.project / ".opentofu-version").unlink()
    s3.put("env:/prod/used.tfstate", state("1.5.7"))
    s3.put("own/prod/prefixed.tfstate", state("1.5.7"))
    roots(box, used=s3.backend("used.tfstate"), unused=s3.backend("unused.tfstate"))
    roots(box, prefixed=s3.backend("prefixed.tfstate", workspace_key_prefix="own"))
    roots(box, **{f"gcs-{n}": backend("gcs", bucket="states", prefix=n) for n in ("used", "use")})
    with backends.gcs_emulator("states") as url:
        upload = f"{url}/upload/storage/v1/b/states/o?uploadType=media&name=used/prod.tfstate"
        httpx.post(upload, content=state("1.5.7"), headers={"Content-Type": "text/plain"}, trust_env=False).raise_for_status()  # fmt: skip
        box.env["STORAGE_EMULATOR_HOST"] = url
        moves = box.tenv("lock", "--remote", "--to", "terraform", "--json").ok().json()
    assert [m["path"] for m in moves if "its state" in m["reason"]] == [
        "gcs-used",
        "prefixed",
        "used",
    ]
    assert set(teams.locked_versions(box).values()) == {"1.5.7"} and teams.marks(box) == {}


def test_s3_ranks_a_profile_as_the_engine_does_and_tries_the_other_login(box, s3, server):
    box.write({"keys": "[team]\naws_access_key_id=team\naws_secret_access_key=hunter2"}, box.home)
    login = {"profile": "team", "shared_credentials_files": ["$HOME/keys"]}
    cases = {"new": ("1.7.0", {}), "old": ("1.6.2", {}), "legacy": ("1.7.0", {"use_legacy_workflow": True})}  # fmt: skip
    for name, (version, more) in cases.items():
        s3.put(name, state("1.5.7"))
        box.write({f"{name}/main.tf": s3.backend(name, **login | more), f"{name}/.opentofu-version": version})  # fmt: skip

    def only_for_variables(request):
        return (
            (200, state("1.5.7")) if "=variable/" in request.headers["Authorization"] else (403, "")
        )

    server.files["/states/k"] = only_for_variables
    roots(box, other=s3.backend("k", **login, endpoints={"s3": server.url}))
    assert set(read(box).values()) == {"terraform 1.5.7"}
    assert [s3.reader_of(name) for name in cases] == ["team", "variable", "variable"]


@pytest.mark.parametrize("token", ["hunter2-token", "file"])
def test_s3_takes_terragrunts_web_identity(box, s3, server, token):
    s3.put("unit", state("1.9.8"))
    keys = "<AccessKeyId>web</AccessKeyId><SecretAccessKey>b</SecretAccessKey><SessionToken>c</SessionToken>"
    result = "AssumeRoleWithWebIdentityResult"
    server.files["/"] = lambda _: (200, f"<R><{result}><Credentials>{keys}</Credentials></{result}></R>")  # fmt: skip
    config = f'{{ bucket = "states", key = "unit", region = "us-east-1", endpoint = "{s3.url}" }}'
    role = f'iam_role = "arn:aws:iam::123456789012:role/state"\niam_web_identity_token = "{token}"'
    box.write({"terragrunt.hcl": f'{role}\nremote_state {{\n backend = "s3"\n config = {config}\n}}', "file": "hunter2-token\n"})  # fmt: skip
    assert read(box, AWS_ACCESS_KEY_ID=None, AWS_ENDPOINT_URL_STS=server.url) == {
        ".": "terraform 1.9.8"
    }
    assert s3.reader_of("unit") == "web" and b"Token=hunter2-token" in server.requests[0].body


def test_s3_runs_no_program_that_a_project_names(box, s3):
    box.write({"config": f"[profile p]\ncredential_process = touch {box.top}/ran\n"})
    box.write({"main.tf": s3.backend("k", profile="p", shared_config_files=["config"])})
    assert "runs no program that a project names" in read(box)["."]
    assert not (box.top / "ran").exists()


def test_gcs_against_its_emulator(box):
    objects = {
        "a/default.tfstate": state("1.9.1", "tofu", outputs=MIB),
        "prod.tfstate": state("1.9.8"),
    }
    roots(
        box, a=backend("gcs", bucket="states", prefix="/a/"), prod=backend("gcs", bucket="states")
    )
    roots(box, new=backend("gcs", bucket="states", prefix="new"))
    box.write({"prod/.terraform/environment": "prod"})
    with backends.gcs_emulator("states") as url:
        assert "has no prefix; run" in read(box, "prod", STORAGE_EMULATOR_HOST=url)["."]
        for name, text in objects.items():
            upload = f"{url}/upload/storage/v1/b/states/o?uploadType=media&name={name}"
            httpx.post(upload, content=text, headers={"Content-Type": "text/plain"}, trust_env=False).raise_for_status()  # fmt: skip
        expected = {"a": "tofu 1.9.1", "prod": "terraform 1.9.8", "new": "none"}
        assert read(box, STORAGE_EMULATOR_HOST=url, GOOGLE_OAUTH_ACCESS_TOKEN="made-up") == expected
        box.env |= {"GOOGLE_STORAGE_CUSTOM_ENDPOINT": f"{url}/storage/v1/", "GOOGLE_OAUTH_ACCESS_TOKEN": "made-up"}  # fmt: skip
        box.write(GUARD)
        box.write({".opentofu-version": "1.9"})
        box.run("tofu", "apply", cwd="prod").refused(
            "Terraform 1.9.8 wrote gs://states/prod.tfstate"
        )


def test_gcs_takes_the_engines_credentials(box, server):
    place = {"bucket": "b", "storage_custom_endpoint": f"{server.url}/storage/v1/"}
    server.files["/download/storage/v1/b/b/o/default.tfstate"] = state("1.9.8")
    server.files["/token"] = lambda _: (200, {"access_token": "exchanged", "expires_in": 3600})
    key = {"type": "external_account_authorized_user", "token_url": f"{server.url}/token"}
    key |= {"refresh_token": "hunter2", "client_id": "a", "client_secret": "hunter2"}
    box.write({".netrc": "default login netrc password netrc"}, box.home)
    box.write({"file/key.json": json.dumps(key)})
    roots(
        box, token=backend("gcs", **place, access_token="given"), variable=backend("gcs", **place)
    )
    roots(box, file=backend("gcs", **place, credentials="key.json"), bad=backend("gcs", **place, credentials="hunter2"))  # fmt: skip
    found = read(box, GOOGLE_CREDENTIALS=json.dumps(key))
    assert "neither JSON nor" in found.pop("bad") and set(found.values()) == {"terraform 1.9.8"}
    downloads = [each for each in server.requests if each.path.startswith("/download")]
    assert sorted(each.headers["Authorization"] for each in downloads) == ["Bearer exchanged"] * 2 + ["Bearer given"]  # fmt: skip


def test_gcs_tells_a_missing_state_from_one_that_it_cannot_read(box, server, dead):
    busy_once = iter([(503, "busy"), (200, state("1.9.8"))])
    answers = {
        "new": lambda _: (404, "No such object: new/a b/default.tfstate"),
        "empty": lambda _: (416, ""),
        "gone": lambda _: (404, "The specified bucket does not exist."),
        "denied": lambda _: (403, "hunter2 lacks storage.objects.get"),
        "busy": lambda _: (503, "busy"),
        "recovers": lambda _: next(busy_once),
        "whole": state("1.9.1", "tofu", outputs=MIB),  # this server ignores ranges
    }
    place = {"prefix": "a b", "storage_custom_endpoint": server.url, "access_token": "hunter2"}
    for name, answer in answers.items():
        server.files[f"/download/storage/v1/b/{name}/o/a b/default.tfstate"] = answer
    roots(box, **{name: backend("gcs", bucket=name, **place) for name in answers})
    roots(box, dots=backend("gcs", bucket="..", **place))
    roots(box, down=backend("gcs", bucket="b", **place | {"storage_custom_endpoint": f"http://{dead}"}))  # fmt: skip
    found = read(box)
    assert "there is no bucket gone" in found.pop("gone")
    url = f"{server.url}/download/storage/v1/b/denied/o/a%20b%2Fdefault.tfstate"
    assert f"cannot be read (403 GET {url} *** lacks storage.objects.get" in found.pop("denied")
    for name in ("busy", "dots", "down"):
        assert "the gcs backend cannot be read" in found.pop(name)
    assert found == {"new": "none", "empty": "none", "recovers": "terraform 1.9.8", "whole": "tofu 1.9.1"}  # fmt: skip
    downloads = [each for each in server.requests if each.path.startswith("/download")]
    assert all(each.headers["Range"].startswith("bytes=") for each in downloads)

    server.requests.clear()
    assert "universe" in read(box, "whole", GOOGLE_CLOUD_UNIVERSE_DOMAIN="other.test")["."]
    assert server.requests == []


@posix_only
def test_azure_against_its_emulator(box, server, secure, authority):
    import jwt
    from azure.storage import blob

    key = base64.b64encode(b"hunter2" * 5).decode()
    now = int(time.time())
    claims = {"aud": "https://storage.azure.com", "iss": "https://sts.windows.net/t/"}
    token = jwt.encode(claims | {"iat": now - 60, "nbf": now - 60, "exp": now + 3600}, "k" * 32)
    login = {
        "token_endpoint": f"{secure.url}/t/token",
        "authorization_endpoint": f"{secure.url}/t/a",
    }
    secure.files["/t/v2.0/.well-known/openid-configuration"] = login | {
        "issuer": f"{secure.url}/t/v2.0"
    }
    granted = {"access_token": token, "expires_in": 3600, "token_type": "Bearer"}
    secure.files["/t/token"] = secure.files["/t/oauth2/v2.0/token"] = lambda _: (200, granted)
    secure.files["/job"] = lambda _: (200, {"value": "of-the-job", "oidcToken": "of-the-pipeline"})
    client = trustme.CA(key_type=trustme.KeyType.RSA).issue_cert("c", key_type=trustme.KeyType.RSA)
    client.private_key_and_cert_chain_pem.write_to_path(box.top / "client.pem")
    account = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/acct"
    secure.files[f"{account}/listKeys"] = lambda _: (200, {"keys": [{"value": key}]})
    from_cli = json.dumps({"accessToken": token, "expires_on": now + 3600})
    write_program(box.programs / "az", f"#!/bin/sh\necho '{from_cli}'\n")
    profile = {"subscriptions": [{"id": "other"}, {"id": "s", "isDefault": True}]}
    box.write({".azure/azureProfile.json": json.dumps(profile).encode("utf-8-sig")}, box.home)

    signature = blob.generate_container_sas("acct", "states", key, permission="r", expiry="2100-01-01T00:00:00Z")  # fmt: skip
    principal = {"tenant_id": "t", "client_id": "c", "use_azuread_auth": True}
    logins = {
        "key": {"access_key": key},
        "sas": {"sas_token": signature},
        "secret": principal | {"client_secret": "hunter2"},
        "certificate": principal | {"client_certificate_path": str(box.top / "client.pem")},
        "pipeline": principal | {"use_oidc": True, "ado_pipeline_service_connection_id": "a"},
        "oidc": principal | {"use_oidc": True},
        "cli": {"resource_group_name": "g"},
    }
    place = {"storage_account_name": "acct", "container_name": "states", "key": "a"}
    others = {
        "new": {"key": "new"},
        "empty": {"key": "empty"},
        "prod": {},
        "gone": {"container_name": "gone"},
    }
    others["host"] = {"storage_account_name": "evil.test/"}
    settings = logins | {name: logins["key"] | each for name, each in others.items()}
    settings["wrong"] = {"sas_token": "sig=hunter2"}
    roots(box, **{name: backend("azurerm", **place | each) for name, each in settings.items()})
    box.write({"prod/.terraform/environment": "prod"})
    box.env |= {"ARM_METADATA_HOST": secure.host, "HTTPS_PROXY": server.url}
    box.env |= {"ACTIONS_ID_TOKEN_REQUEST_URL": f"{secure.url}/job", "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "hunter2"}  # fmt: skip

    with backends.azurite(box.top, authority, "acct", key) as port:
        credential = {"account_name": "acct", "account_key": key}
        url, trusted = f"https://127.0.0.1:{port}/acct", box.env["SSL_CERT_FILE"]
        container = blob.ContainerClient(url, "states", credential, connection_verify=trusted, use_env_settings=False)  # fmt: skip
        container.create_container()
        blobs = {
            "a": state("1.9.1", "tofu", outputs=MIB // 2),
            "aenv:prod": state("1.9.8"),
            "empty": "",
        }
        for name, text in blobs.items():
            container.upload_blob(name, text)
        secure.files["/metadata/endpoints"] = {
            "suffixes": {"storage": f"azure.test:{port}"},
            "authentication": {"loginEndpoint": secure.url},
            "resourceManager": secure.url,
        }
        found = read(box)
        assert read(box, "oidc", ACTIONS_ID_TOKEN_REQUEST_URL=None) == {".": "tofu 1.9.1"}
        container.upload_blob("newenv:prod", state("1.9.8"))
        assert workspaces(box, "new") == {".": {"default": "none", "prod": "terraform 1.9.8"}}
    assert "container does not exist" in found.pop("gone") and "cannot be read" in found.pop(
        "wrong"
    )
    assert "not a storage account's name" in found.pop("host")
    assert found == dict.fromkeys(logins, "tofu 1.9.1") | {"prod": "terraform 1.9.8", "new": "none", "empty": "none"}  # fmt: skip
    for assertion in (b"=of-the-job", b"=of-the-pipeline"):
        assert any(assertion in request.body for request in secure.requests)


def test_azure_tries_a_busy_server_again(box, server, authority):
    with backends.Server(authority, "acct.blob.azure.test") as azure:
        azure.files["/metadata/endpoints"] = {
            "suffixes": {"storage": f"azure.test:{azure.server_port}"},
            "authentication": {"loginEndpoint": azure.url},
            "resourceManager": azure.url,
        }
        text = state("1.9.8")
        answers = iter(
            [(503, ""), (206, text, {"Content-Range": f"bytes 0-{len(text) - 1}/{len(text)}"})]
        )
        azure.files["/states/a"] = lambda _: next(answers)
        place = {"storage_account_name": "acct", "container_name": "states", "key": "a"}
        box.write({"main.tf": backend("azurerm", sas_token="sig=hunter2", **place)})
        assert read(box, ARM_METADATA_HOST=azure.host, HTTPS_PROXY=server.url) == {
            ".": "terraform 1.9.8"
        }


def test_a_customers_key_goes_with_the_request(box, server):
    key = base64.b64encode(bytes(32)).decode()
    server.files = dict.fromkeys(
        ["/b/k", "/download/storage/v1/b/b/o/default.tfstate"], state("1.9.8")
    )
    s3 = {"endpoint": server.url, "region": "us-east-1", "access_key": "a", "secret_key": "hunter2"}
    gcs = {"storage_custom_endpoint": server.url, "access_token": "hunter2"}
    roots(box, s3=backend("s3", bucket="b", key="k", sse_customer_key=key, **s3))
    roots(box, gcs=backend("gcs", bucket="b", encryption_key=key, **gcs))
    assert set(read(box).values()) == {"terraform 1.9.8"}
    for name in ("x-amz-server-side-encryption-customer-key", "x-goog-encryption-key"):
        assert key in [request.headers[name] for request in server.requests]
    digest = base64.b64encode(hashlib.sha256(bytes(32)).digest()).decode()
    assert digest in [each.headers["x-goog-encryption-key-sha256"] for each in server.requests]


def test_hcp_gives_the_workspaces_version(box, secure):
    hcp_workspace(secure, "exact", "1.9.8", written="1.5.7")
    hcp_workspace(secure, "range", "~> 1.9.0", written="1.9.7")
    hcp_workspace(secure, "local", "1.15.5", "local", written="1.11.5")
    hcp_workspace(secure, "app-prod", "1.6.6")
    hcp_workspace(secure, "fresh", "latest")
    roots(
        box,
        **{
            n: cloud(secure.host, f'name = "{n}"')
            for n in ("exact", "range", "local", "fresh", "new")
        },
    )
    roots(box, tags=cloud(secure.host, 'tags = ["a"]'), chosen=cloud(secure.host, 'tags = ["a"]'), prefix=backend("remote"))  # fmt: skip
    box.write({"chosen/.terraform/environment": "exact", "prefix/.terraform/environment": "prod"})
    recorded = record("remote", hostname=secure.host, organization="acme", workspaces=[{"name": None, "prefix": "app-"}])  # fmt: skip
    box.write({"prefix/.terraform/terraform.tfstate": recorded})
    tokens = {"credentials": {secure.host: {"token": "hunter2"}}}
    box.write({".terraform.d/credentials.tfrc.json": json.dumps(tokens)}, box.home)
    found = read(box)
    assert "none is selected" in found.pop("tags")
    assert found == {
        "exact": "terraform 1.9.8", "range": "terraform 1.9.7", "local": "tofu 1.11.5", "new": "none",
        "fresh": "none", "chosen": "terraform 1.9.8", "prefix": "terraform 1.6.6",
    }  # fmt: skip
    assert secure.logins() == {None, "Bearer hunter2"}


def test_hcp_confirms_a_guess_only_where_it_says_that_there_is_no_state(box, site, secure):
    site.publish("terraform", "1.9.8")
    (box.project / ".opentofu-version").unlink()
    for name, current in (("fresh", None), ("forbidden", {"id": "sv-1"})):
        hcp_workspace(secure, name, "latest")
        found = secure.files[f"/api/v2/organizations/acme/workspaces/{name}"]["data"]
        found["relationships"] = {"current-state-version": {"data": current}}
    roots(box, **{n: cloud(secure.host, f'name = "{n}"') for n in ("fresh", "forbidden", "unseen")})
    tokens = {"credentials": {secure.host: {"token": "hunter2"}}}
    box.write({".terraform.d/credentials.tfrc.json": json.dumps(tokens)}, box.home)
    said = box.tenv("lock", "--remote", "--to", "terraform").ok().err
    assert "the cloud state of forbidden, unseen gives no version" in said
    assert list(teams.marks(box)) == ["forbidden", "unseen"]


def test_hcp_downloads_a_state_whose_record_has_no_version(box, secure, server):
    for name, url in (("own", "/own"), ("signed", f"{server.url}/hunter2"), ("denied", f"{server.url}/hunter2/no")):  # fmt: skip
        hcp_workspace(secure, name, "latest")
        attributes = {"terraform-version": None, "hosted-state-download-url": url}
        secure.files[f"/api/v2/workspaces/ws-{name}/current-state-version"] = {"data": {"attributes": attributes}}  # fmt: skip
        roots(box, **{name: cloud(secure.host, f'name = "{name}"')})
    secure.files["/own"] = server.files["/hunter2"] = state("1.9.8")
    server.files["/hunter2/no"] = lambda _: (403, "")
    box.write({".terraformrc": f'credentials "{secure.host}" {{ token = "own" }}'}, box.home)
    found = read(box)
    assert found["own"] == found["signed"] == "terraform 1.9.8" and "403" in found["denied"]
    assert server.logins() == {None}
    assert [r.headers["Authorization"] for r in secure.requests if r.path == "/own"] == [
        "Bearer own"
    ]


def test_no_guard_applies_to_a_run_that_hcp_executes(box, secure):
    hcp_workspace(secure, "there", "1.15.5", written="1.15.5")
    hcp_workspace(secure, "here", "1.15.5", "local", written="1.11.5")
    roots(box, **{name: cloud(secure.host, f'name = "{name}"') for name in ("there", "here")})
    box.write({".terraformrc": f'credentials "{secure.host}" {{ token = "own" }}'}, box.home)
    box.write({".opentofu-version": "1.9", **GUARD})
    assert box.version_of("tofu", "apply", cwd="there") == "OpenTofu v1.9.1"
    box.run("tofu", "state", "rm", "a.b", cwd="there").refused("1.15.5 wrote")
    box.run("tofu", "apply", cwd="there", env={"TF_FORCE_LOCAL_BACKEND": 1}).refused("1.15.5 wrote")
    box.run("tofu", "apply", cwd="here").refused("is older")


@pytest.mark.parametrize("kind", ["kubernetes", "consul", "pg"])
def test_a_backend_that_0_2_passed_over_stops_nothing_when_it_is_down(box, site, dead, kind):
    settings = {
        "kubernetes": {"secret_suffix": "a", "host": f"https://{dead}", "token": "hunter2"},
        "consul": {"path": "a", "address": dead, "access_token": "hunter2"},
        "pg": {"conn_str": f"postgres://me:hunter2@{dead}/a"},
    }
    box.write({"main.tf": backend(kind, **settings[kind]), **GUARD})
    applied = box.run("tofu", "apply").ok()
    assert applied.err.startswith("tenv: warning: state_guard does not check this state")
    assert applied.err.count("\n") == 1 and "hunter2" not in applied.err
    assert "refused" in workspaces(box)["."]["default"]
    site.publish("tofu", "1.9.1")
    box.write({".opentofu-version": "latest"})
    assert f"the {kind} state of the top directory" in box.tenv("lock", "--remote").ok().err


def test_hcp_gets_only_its_own_hosts_token(box, secure):
    hcp_workspace(secure, "a", "1.9.8")
    box.write({"main.tf": cloud(secure.host, 'name = "a"')})
    box.write({".terraformrc": 'credentials "other.test" { token = "hunter2" }'}, box.home)
    box.env["TF_TOKEN_other_test"] = "hunter2"
    variable = re.search(r"there is no token.* or set (\S+)", read(box)["."])[1]
    assert secure.requests == []
    assert read(box, **{variable: "own"}) == {".": "terraform 1.9.8"}
    assert secure.logins() == {None, "Bearer own"}
