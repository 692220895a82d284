"""Real servers that keep state, on loopback: Kubernetes, Consul and PostgreSQL."""

import base64
import contextlib
import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import httpx
import trustme

from support.binaries import real
from support.box import wait_until

PASSWORD = "hunter2@hunter2-of-the-server"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        bound = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in bound]


@contextlib.contextmanager
def _running(command, directory, is_ready, stop=signal.SIGKILL, **options):
    log = directory / f"{Path(command[0]).name}.log"
    env = {"PATH": os.defpath, "HOME": str(directory), "CHECKPOINT_DISABLE": "1"}
    with log.open("wb") as stream:
        process = subprocess.Popen(
            command, cwd=directory, env=env, stdout=stream, stderr=stream, **options
        )
    try:
        wait_until(lambda: process.poll() is not None or is_ready(log), seconds=180, pause=0.1)
        assert process.poll() is None, log.read_text()[-2000:]
        yield
    finally:
        process.send_signal(stop)
        process.wait()


def _answers(url, **options):
    def is_ready(_):
        try:
            return httpx.get(url, trust_env=False, **options).status_code == 200
        except httpx.TransportError:
            return False

    return is_ready


class Cluster(NamedTuple):
    """The token PASSWORD and the client's certificate may do anything, and `nobody` nothing."""

    url: str
    authority: str
    certificate: str
    key: str

    def kubeconfig(self, user=None, name="a"):
        cluster = {"server": self.url, "certificate-authority-data": encoded(self.authority)}
        config = {"apiVersion": "v1", "kind": "Config", "current-context": name}
        config["clusters"] = [{"name": name, "cluster": cluster}]
        config["users"] = [{"name": name, "user": user or {"token": PASSWORD}}]
        config["contexts"] = [{"name": name, "context": {"cluster": name, "user": name}}]
        return json.dumps(config)

    def request(self, method, path, document=None):
        trust, login = ssl.create_default_context(cadata=self.authority), f"Bearer {PASSWORD}"
        options = {"headers": {"Authorization": login}, "verify": trust, "trust_env": False}
        reply = httpx.request(method, self.url + path, json=document, timeout=60, **options)
        return reply.raise_for_status().json()


def encoded(text):
    return base64.b64encode(text.encode() if isinstance(text, str) else text).decode()


@contextlib.contextmanager
def kubernetes(directory):
    etcd, server = real("etcd"), real("kube-apiserver")
    authority, (store, peer, port) = trustme.CA(), free_ports(3)
    own, client = (
        authority.issue_cert("127.0.0.1"),
        authority.issue_cert("admin", common_name="admin", organization_name="system:masters"),
    )
    own.private_key_and_cert_chain_pem.write_to_path(directory / "server.pem")
    authority.cert_pem.write_to_path(directory / "authority.pem")
    (directory / "tokens.csv").write_text(f"{PASSWORD},admin,1,system:masters\nnobody,nobody,2\n")
    pems = (authority.cert_pem, client.cert_chain_pems[0], client.private_key_pem)
    cluster = Cluster(f"https://127.0.0.1:{port}", *(pem.bytes().decode() for pem in pems))

    store, peer = f"http://127.0.0.1:{store}", f"http://127.0.0.1:{peer}"
    of_etcd = [etcd, "--listen-client-urls", store, "--advertise-client-urls", store]
    of_etcd += ["--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer]
    of_etcd += ["--initial-cluster", f"default={peer}"]
    of_server = [server, f"--etcd-servers={store}", f"--secure-port={port}"]
    of_server += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"]
    of_server += ["--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24"]
    of_server += ["--tls-cert-file=server.pem", "--tls-private-key-file=server.pem"]
    of_server += ["--client-ca-file=authority.pem", "--token-auth-file=tokens.csv"]
    of_server += ["--authorization-mode=RBAC", "--service-account-issuer=tests"]
    of_server += [f"--service-account-{each}-file=server.pem" for each in ("key", "signing-key")]
    login = {"headers": {"Authorization": f"Bearer {PASSWORD}"}, "verify": False}
    with (
        _running(of_etcd, directory, _answers(f"{store}/health")),
        _running(
            of_server, directory, _answers(f"{cluster.url}/api/v1/namespaces/default", **login)
        ),
    ):
        yield cluster


@contextlib.contextmanager
def consul(directory, authority):
    """Yields its addresses for HTTP and HTTPS. Only the token PASSWORD may do anything."""
    program = real("consul")
    ports = dict(zip(("http", "https", "server", "serf_lan"), free_ports(4), strict=True))
    pem = directory / "consul.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    config = {"ports": ports | {"dns": -1, "grpc": -1, "serf_wan": -1}, "node_name": "a"}
    config |= {"cert_file": str(pem), "key_file": str(pem), "disable_update_check": True}
    config["acl"] = {"enabled": True, "default_policy": "deny", "tokens": {"master": PASSWORD}}
    config["acl"]["tokens"]["agent"] = PASSWORD
    (directory / "consul.json").write_text(json.dumps(config))
    plain, secure = (f"127.0.0.1:{ports[name]}" for name in ("http", "https"))
    command = [program, "agent", "-dev", "-bind=127.0.0.1", "-config-file=consul.json"]
    is_ready = _answers(f"http://{plain}/v1/acl/tokens", headers={"X-Consul-Token": PASSWORD})
    with _running(command, directory, is_ready):
        yield plain, secure


@contextlib.contextmanager
def postgres(authority):
    """Yields its port. The user is `me`, with PASSWORD."""
    programs, [port] = real("postgres").parent, free_ports(1)
    # It will not run as root, and another user cannot enter pytest's directories.
    user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        (top / "password").write_text(PASSWORD)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            top / "a.pem"
        )
        (top / "a.pem").chmod(0o600)
        for path in (top, *top.iterdir()) if user else ():
            shutil.chown(path, user["user"])
        initdb = [programs / "initdb", "-D", "data", "-U", "me", "--pwfile=password", "--no-sync"]
        initdb += ["-A", "scram-sha-256", "-E", "UTF8", "--no-locale"]
        subprocess.run(initdb, cwd=top, capture_output=True, check=True, **user)
        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-F"]
        command += ["-k", "", "-l", f"--ssl_cert_file={top}/a.pem", f"--ssl_key_file={top}/a.pem"]

        def is_ready(log):
            return b"ready to accept connections" in log.read_bytes()

        with _running(command, top, is_ready, signal.SIGQUIT, **user):
            yield port
