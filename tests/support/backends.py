"""Servers on loopback that keep state: emulators of the clouds, and stand-ins for the rest."""

import contextlib
import json
import os
import re
import select
import socket
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from support.binaries import real

NO_SUCH_KEY = "<Error><Code>NoSuchKey</Code></Error>"


class Server(ThreadingHTTPServer):
    """An http backend, which keeps what is posted. As a proxy, it tunnels only to loopback."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, authority=None, *names):
        super().__init__(("127.0.0.1", 0), _Handler)
        # By path: a body, or a function from the request to a status, a body and any headers.
        self.files = {}
        self.missing = ""  # the body of a 404
        self.requests = []
        self.latency = 0
        self.sent = 0
        if authority:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("127.0.0.1", "localhost", *names).configure_cert(tls)
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http{'s' if authority else ''}://{self.host}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A reader hangs up as soon as it has seen enough."""

    def logins(self):
        return {request.headers.get("Authorization") for request in self.requests}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        server = self.server
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.requests.append(self)
        time.sleep(server.latency)
        path = unquote(self.path.partition("?")[0])
        found = server.files.get(path)
        headers = []
        if callable(found):
            status, body, *headers = found(self)
        elif self.command == "POST":
            status, body, server.files[path] = 200, "", self.body.decode()
        else:
            status, body = (404, server.missing) if found is None else (200, found)
        self.send_response(status)
        for name, value in dict(*headers).items():
            self.send_header(name, value)
        if status == 302:
            self.send_header("Location", body)
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        for start in range(0, len(data), 65536):
            server.sent += self.wfile.write(data[start : start + 65536])

    do_POST = do_GET

    def do_CONNECT(self):
        host, _, port = self.path.rpartition(":")
        if not host.endswith(".test"):
            return self.send_error(403)
        with socket.create_connection(("127.0.0.1", int(port))) as far:
            self.send_response(200)
            self.end_headers()
            other = {self.connection: far, far: self.connection}
            while True:
                for source in select.select(other, [], [])[0]:
                    if not (data := source.recv(65536)):
                        return None
                    other[source].sendall(data)


@contextlib.contextmanager
def moto():
    """Yields the URL of S3 and STS, and the list of requests as WSGI environments."""
    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server

    application, requests = DomainDispatcherApplication(create_backend_app), []

    def recording(environ, start):
        requests.append(dict(environ))
        return application(environ, start)

    server = make_server("127.0.0.1", 0, recording, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}", requests
    finally:
        server.shutdown()


@contextlib.contextmanager
def gcs_emulator(bucket):
    from gcp_storage_emulator.server import create_server

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = create_server("127.0.0.1", port, in_memory=True, default_bucket=bucket)
    server.start()
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        server.stop()


@contextlib.contextmanager
def azurite(directory, authority, account, key):
    """Yields its port. It also answers as ACCOUNT.blob.azure.test."""
    pem = directory / "azurite.pem"
    certificate = authority.issue_cert("127.0.0.1", f"{account}.blob.azure.test")
    certificate.private_key_and_cert_chain_pem.write_to_path(pem)
    programs = real("azurite").parent
    command = [programs / "node", programs / "azurite-blob", "--silent"]
    command += ["--blobHost", "127.0.0.1", "--blobPort", "0", "--disableTelemetry"]
    command += ["--inMemoryPersistence", "--skipApiVersionCheck", "--oauth", "basic"]
    command += ["--cert", pem, "--key", pem]
    env = {"PATH": os.defpath, "HOME": str(directory), "AZURITE_ACCOUNTS": f"{account}:{key}"}
    with subprocess.Popen(command, cwd=directory, env=env, stdout=subprocess.PIPE) as process:
        try:
            ports = (re.search(rb"listens on .*:(\d+)", line) for line in process.stdout)
            yield int(next(filter(None, ports))[1])
        finally:
            process.kill()


def s3_listing(keys, following=""):
    contents = "".join(f"<Contents><Key>{key}</Key></Contents>" for key in keys)
    more = f"<NextContinuationToken>{following}</NextContinuationToken>" if following else ""
    return f"<ListBucketResult>{contents}{more}</ListBucketResult>"


def hcp_workspace(server, name, version, mode="remote", written=None):
    """As HCP Terraform's API documents its workspaces and state versions."""
    server.files["/.well-known/terraform.json"] = {"tfe.v2": "/api/v2/"}
    attributes = {"name": name, "terraform-version": version, "execution-mode": mode}
    found = {"id": f"ws-{name}", "type": "workspaces", "attributes": attributes}
    server.files[f"/api/v2/organizations/acme/workspaces/{name}"] = {"data": found}
    if written:
        found = {"type": "state-versions", "attributes": {"terraform-version": written}}
        server.files[f"/api/v2/workspaces/ws-{name}/current-state-version"] = {"data": found}


def cloud(host, workspaces):
    return f'terraform {{\n cloud {{\n hostname = "{host}"\n organization = "acme"\n workspaces {{ {workspaces} }}\n }}\n}}'
