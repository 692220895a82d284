"""Real engines write states to real servers, and tenv must find those same objects."""

import gzip
import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from support import backends, servers
from support.binaries import posix_only, real
from support.box import write_program
from support.servers import PASSWORD, encoded
from support.states import SECRET, assert_nothing_leaked, backend, state, workspaces

pytestmark = posix_only

# Each pair takes the same settings. The first writes `default`, and the second another workspace.
ENGINES = {
    "old": (("terraform", "1.3.9"), ("terraform", "1.5.7")),
    "new": (("tofu", "1.11.5"), ("terraform", "1.15.5")),
}
SMALL = f'output "a" {{ value = "{SECRET}" }}\n'
# It is split, even when compressed.
LARGE = SMALL + f'output "b" {{ value = "{encoded(random.Random(0).randbytes(1_200_000))}" }}\n'
GUARD = {"TENV_STATE_GUARD": "true"}

either_age = pytest.mark.parametrize("age", ENGINES)


@pytest.fixture
def box(box):
    box.env |= {"AWS_EC2_METADATA_DISABLED": "true"}
    box.put("tofu", "1.9.1")
    box.write({".opentofu-version": "1.9.1"})
    return box


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with servers.kubernetes(tmp_path_factory.mktemp("kubernetes")) as started:
        yield started


@pytest.fixture(scope="module")
def consul(tmp_path_factory, authority):
    with servers.consul(tmp_path_factory.mktemp("consul"), authority) as addresses:
        yield addresses


@pytest.fixture(scope="module")
def postgres(authority):
    with servers.postgres(authority) as port:
        yield port


def compare(box, age, kind, cases, workspace="prod.eu-1"):
    """`cases` are the settings of roots, by name. tenv reads with and without `init`'s record."""
    writers = dict(zip(filter(None, ["default", workspace]), ENGINES[age], strict=False))
    programs = {name: real(*engine) for name, engine in writers.items()}

    def write(root):
        outputs = LARGE if root.startswith("large") else SMALL
        box.write({f"{root}/main.tf": backend(kind, **cases[root]) + outputs})
        for name, program in programs.items():
            shutil.rmtree(box.project / root / ".terraform", ignore_errors=True)
            box.run(program, "init", "-input=false", cwd=root).ok()
            if name != "default":
                box.run(program, "workspace", "new", name, cwd=root).ok()
            box.run(program, "apply", "-auto-approve", cwd=root).ok()

    with ThreadPoolExecutor(1 if kind == "pg" else 2) as pool:
        list(pool.map(write, cases))
    expected = {root: {name: " ".join(each) for name, each in writers.items()} for root in cases}
    assert workspaces(box) == expected
    for root in cases:
        shutil.rmtree(box.project / root / ".terraform", ignore_errors=True)
    assert workspaces(box) == expected


@either_age
def test_local(box, age):
    cases = {"plain": {}, "odd": {"path": ".//a b ü.json", "workspace_dir": "w s/./x/"}}
    compare(box, age, "local", cases)


@either_age
def test_http(box, age):
    with backends.Server() as server:
        paths = {"plain": "/a", "odd": "/a%20b/%C3%BC%2Fc//d?e=f", "large": "/large"}
        compare(box, age, "http", {n: {"address": server.url + p} for n, p in paths.items()}, "")


@either_age
def test_s3(box, age):
    cases = {
        "plain": {"key": "a/b.tfstate"},
        "dotted": {"key": "./a/./b.tfstate"},
        "odd": {"key": "a b/ü+%20&=.tfstate", "workspace_key_prefix": "w s/x"},
        "bare": {"key": "a/b", "workspace_key_prefix": ""},
        "dotted-prefix": {"key": "a", "workspace_key_prefix": "./w"},
    }
    common = {"region": "us-east-1", "access_key": "a", "secret_key": PASSWORD}
    common |= {"skip_credentials_validation": True, "skip_metadata_api_check": True}
    with backends.moto() as (url, _):
        if age == "old":  # the new ones refuse such a key
            cases["doubled"] = {"key": "a//b.tfstate"}
            common |= {"endpoint": url, "force_path_style": True}
        else:
            common |= {"endpoints": {"s3": url}, "use_path_style": True}
            common["skip_requesting_account_id"] = True
        for root in cases:
            cases[root] |= common | {"bucket": f"{age}-{root}"}
            httpx.put(f"{url}/{age}-{root}", trust_env=False).raise_for_status()
        compare(box, age, "s3", cases)


@either_age
def test_kubernetes(box, cluster, age):
    box.write({".kube/config": cluster.kubeconfig()}, box.home)
    box.write({"two/keys": cluster.kubeconfig({"token": "nobody"}, "b")})
    cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": age}})
    own = {"config_path": "~/.kube/config", "namespace": age}
    cases = {
        "plain": own | {"secret_suffix": "app"},
        "similar": own | {"secret_suffix": "eu-app.x", "labels": {"team": "a"}},
        "two": {"secret_suffix": age, "config_paths": ["keys", "~/.kube/config"], "config_context_auth_info": "a"},
        "certificate": own | {"secret_suffix": "c", "config_path": "../two/keys", "client_certificate": cluster.certificate, "client_key": cluster.key},
    }  # fmt: skip
    compare(box, age, "kubernetes", cases)


def test_kubernetes_joins_the_parts_of_a_large_state(box, cluster):
    """With this number, only the provider at its end shows the engine."""
    box.write({".kube/config": cluster.kubeconfig()}, box.home)
    box.write(
        {"main.tf": backend("kubernetes", secret_suffix="large", config_path="~/.kube/config")}
    )
    text = state("1.9.1", "tofu").replace(SECRET, encoded(random.Random(0).randbytes(1_200_000)))
    box.write({"pushed": text.replace("opentofu.org", "terraform.io")})
    terraform = real("terraform", "1.15.5")
    box.run(terraform, "init").ok()
    box.run(terraform, "state", "push", "-force", "pushed").ok()
    assert workspaces(box) == {".": {"default": "terraform 1.15.5"}}
    secrets, data = "/api/v1/namespaces/default/secrets", gzip.compress(text.encode())
    for name, part in (("", data[: 2**20]), ("-part-1", data[2**20 :])):
        secret = cluster.request("GET", f"{secrets}/tfstate-default-large{name}")
        secret["data"]["tfstate"] = encoded(part)
        cluster.request("PUT", f"{secrets}/tfstate-default-large{name}", secret)
    assert workspaces(box) == {".": {"default": "tofu 1.9.1"}}


def test_kubernetes_logins(box, cluster):
    secret = {"metadata": {"name": "tfstate-default-logins"}}
    secret["data"] = {"tfstate": encoded(gzip.compress(state("1.11.5").encode()))}
    cluster.request("POST", "/api/v1/namespaces/default/secrets", secret)
    version = "client.authentication.k8s.io/v1"
    granted = {"apiVersion": version, "kind": "ExecCredential", "status": {"token": PASSWORD}}
    own = write_program(box.programs / "own", f"#!/bin/sh\necho '{json.dumps(granted)}'\n")
    failing = write_program(box.programs / "failing", f"#!/bin/sh\necho {PASSWORD} >&2; exit 1\n")
    foreign = write_program(box.programs / "foreign", f"#!/bin/sh\ntouch {box.top}/ran\n")

    def running(program):
        return cluster.kubeconfig({"exec": {"apiVersion": version, "command": str(program)}})

    keys = {"client-certificate-data": encoded(cluster.certificate), "client-key-data": encoded(cluster.key)}  # fmt: skip
    box.write({".kube/own": running(own), ".kube/failing": running(failing), ".kube/keys": cluster.kubeconfig(keys)}, box.home)  # fmt: skip
    box.write({"foreign": running(foreign), "junk": f"users: [{PASSWORD}: : {{"})
    box.write({"provider": cluster.kubeconfig({"auth-provider": {"name": "gcp", "config": {"cmd-path": str(foreign)}}})})  # fmt: skip
    direct = {"host": cluster.url, "token": PASSWORD}
    cases = {name: {"config_path": f"~/.kube/{name}"} for name in ("own", "failing", "keys")}
    cases |= {
        f"of-{name}": {"config_path": f"../{name}"} for name in ("foreign", "junk", "provider")
    }
    cases |= {"overridden": {"config_path": "../foreign", "token": PASSWORD}, "nothing": {}}
    cases |= {"direct": direct | {"cluster_ca_certificate": cluster.authority}, "untrusted": direct}
    cases |= {"insecure": direct | {"insecure": True}, "block": {"host": cluster.url}}
    (box.project / "x/y/z").mkdir(parents=True)
    (box.project / "link").symlink_to("x/y/z")
    box.write({"x/home/.kube/own": running(foreign)})
    cases["of-link"] = {"config_path": "../link/../../home/.kube/own"}
    cases["denied"] = cases["direct"] | {"token": "nobody"}
    box.write({f"{n}/main.tf": backend("kubernetes", secret_suffix="logins", **s) for n, s in cases.items()})  # fmt: skip
    block = f'exec {{\n api_version = "{version}"\n command = "{foreign}"\n }}\n  }}\n}}'
    box.write({"block/main.tf": box.read("block/main.tf").replace("  }\n}", block)})

    found = {root: each["default"] for root, each in workspaces(box, status=0).items()}
    problems = {"failing": "403", "of-foreign": "runs no program", "of-junk": "is no kubeconfig"}
    problems |= {"of-provider": "403", "nothing": "has no config_path", "untrusted": "certificate"}
    problems |= {"block": "runs no program", "of-link": "runs no program", "denied": "403"}
    for root, phrase in problems.items():
        assert phrase in found.pop(root), root
    assert found == dict.fromkeys(
        ["own", "keys", "overridden", "direct", "insecure"], "tofu 1.11.5"
    )
    for variables in ({"KUBE_CONFIG_PATH": box.home / ".kube/keys"}, {"KUBE_HOST": cluster.url, "KUBE_TOKEN": PASSWORD, "KUBE_INSECURE": "true"}):  # fmt: skip
        refusal = box.run("tofu", "apply", cwd="nothing", env=GUARD | variables)
        refusal.refused("OpenTofu 1.11.5 wrote the Secret default/tfstate-default-logins")
    box.put("tofu", "1.11.5")
    box.write({"keys/.opentofu-version": "1.11.5"})
    assert box.version_of("tofu", "apply", cwd="keys", env=GUARD) == "OpenTofu v1.11.5"
    assert not (box.top / "ran").exists() and not list((box.top / "tmp").iterdir())
    assert_nothing_leaked(box)


@either_age
def test_consul(box, consul, authority, age):
    plain, secure = consul
    box.env |= {"CONSUL_HTTP_ADDR": plain, "CONSUL_HTTP_TOKEN": PASSWORD}
    authority.cert_pem.write_to_path(box.project / "ca.pem")
    cases = {
        "plain": {"path": f"{age}/a"},
        "odd": {"path": f"{age}/a b/ü%20+?#", "gzip": True, "datacenter": "dc1"},
        "folder": {"path": f"{age}/folder/"},
        "secure": {
            "path": f"{age}/s",
            "address": secure,
            "scheme": "https",
            "ca_file": "../ca.pem",
        },
        "large": {"path": f"{age}/large", "access_token": PASSWORD},
        "large-zipped": {"path": f"{age}/zipped", "gzip": True},
    }
    compare(box, age, "consul", cases)
    assert (
        "403"
        in workspaces(box, "plain", CONSUL_HTTP_TOKEN="hunter2-wrong", status=0)["."]["default"]
    )
    assert_nothing_leaked(box)


@either_age
def test_pg(box, postgres, authority, age):
    url = f"postgres://me:{PASSWORD}@127.0.0.1:{postgres}/postgres"
    authority.cert_pem.write_to_path(box.project / "ca.pem")
    words = f"host=127.0.0.1 port={postgres} user=me password='{PASSWORD}' dbname=postgres"
    cases = {
        "plain": {"conn_str": f"{url}?sslmode=disable", "schema_name": age},
        "odd": {"conn_str": url, "schema_name": f'{age} "Ü".%s;'},
        "large": {"conn_str": f"{words} sslmode=verify-ca sslrootcert=../ca.pem", "schema_name": f"{age}_large"},
    }  # fmt: skip
    compare(box, age, "pg", cases)


def test_pg_variables_and_faults(box, postgres):
    url = f"postgres://me:{PASSWORD}@127.0.0.1:{postgres}/postgres"
    box.write({"table/main.tf": backend("pg", table_name="own") + SMALL})
    tofu, login = real("tofu", "1.11.5"), {"PG_CONN_STR": url}
    box.run(tofu, "init", cwd="table", env=login).ok()
    box.run(tofu, "apply", "-auto-approve", cwd="table", env=login).ok()
    shutil.rmtree(box.project / "table/.terraform")
    parts = {"PGHOST": "127.0.0.1", "PGPORT": postgres, "PGUSER": "me", "PGDATABASE": "postgres"}
    more = {"PG_CONN_STR": f"{url}?binary_parameters=yes&search_path=public"}
    for variables in (login, more, parts | {"PGPASSWORD": PASSWORD}):
        assert workspaces(box, "table", **variables) == {".": {"default": "tofu 1.11.5"}}
    texts = {"new": f"{url}?sslkeylogfile={box.top}/written", "wrong": url.replace("server", "x")}
    texts |= {"junk": f"host=127.0.0.1 {PASSWORD}", "key": f"{url}?sslkey=engine:a"}
    box.write({f"{name}/main.tf": backend("pg", conn_str=text) for name, text in texts.items()})
    found = {root: each["default"] for root, each in workspaces(box, status=0).items()}
    assert found["new"] == "none" and not (box.top / "written").exists()
    assert "password authentication failed" in found["wrong"] and "neither a URL" in found["junk"]
    assert "has a colon" in found["key"] and "has no conn_str" in found["table"]
    assert_nothing_leaked(box)
