"""The proxy variables, as people set them."""

import contextlib
import os
import socket
import socketserver
import struct
import threading

import pytest

from tenv.remote import proxies


@pytest.mark.parametrize(
    ("exceptions", "url", "is_direct"),
    [
        ("127.0.0.1,fd00::/8", "http://[fd12::1]/", True),
        ("127.0.0.1,fd00::/8", "http://[fe00::1]/", False),
        ("[::1]", "http://[::1]:81/", True),
        ("::1", "http://[::1]/", True),
        ("[::1]:81", "http://[::1]:82/", False),
        ("10.0.0.0/8", "https://10.2.3.4/", True),
        ("10.0.0.0/8", "https://a.test/", False),
        ("3.4", "https://a.test/", False),
        ("b.test, A.test", "https://x.a.test/", True),
        ("*.a.test .b.test", "https://x.a.test/", True),
        (".a.test", "https://xa.test/", False),
        ("a.test:443", "https://a.test/", True),
        ("a.test:8443", "https://a.test/", False),
        ("https://a.test/", "https://a.test/", True),
        ("b.test,*", "https://a.test/", True),
        (",.,<local>,:,[", "https://a.test/", False),
    ],
)
def test_no_proxy(monkeypatch, exceptions, url, is_direct):
    monkeypatch.setattr(os, "environ", {"ALL_PROXY": "p.test:1", "NO_PROXY": exceptions})
    assert proxies.proxy_for(url) == ("" if is_direct else "http://p.test:1")


def test_such_settings_stop_no_download(box, site):
    site.publish("tofu", "1.9.1")
    env = {"NO_PROXY": "[::1],fd00::/8,127.0.0.0/8", "ALL_PROXY": "socks4://127.0.0.1:9"}
    box.tenv("tofu", "install", "1.9.1", env=env).ok()


@pytest.fixture
def socks(site):
    """A SOCKS 5 server that leads to the site, whichever host is asked for."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(256)
            self.request.sendall(b"\5\0")
            server.asked.append(self.request.recv(256)[5:-2].decode())
            self.request.sendall(b"\5\0\0\1" + struct.pack(">IH", 0, 0))
            with socket.create_connection(("127.0.0.1", int(site.url.split(":")[2]))) as target:
                threading.Thread(target=copy, args=(target, self.request), daemon=True).start()
                copy(self.request, target)

    def copy(source, target):
        with contextlib.suppress(OSError):  # the other direction has closed both
            while data := source.recv(65536):
                target.sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.daemon_threads = [], True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks"])
def test_a_socks_proxy(box, site, socks, scheme):
    site.publish("terramate", "0.17.2")
    proxy = f"{scheme}://127.0.0.1:{socks.server_address[1]}"
    env = {"TM_REMOTE": "http://remote.test", "HTTP_PROXY": None, "ALL_PROXY": proxy}
    box.tenv("tm", "install", "0.17.2", env=env).ok()
    assert set(socks.asked) == {"remote.test"}


def test_a_proxy_that_cannot_be_used_is_named_without_its_password(box, site):
    env = {"NO_PROXY": None, "HTTP_PROXY": "socks4://me:secret@127.0.0.1:9"}
    result = box.tenv("tm", "install", "0.17.2", env=env).fails("HTTP_PROXY cannot be used")
    assert "secret" not in result.err
    env["HTTP_PROXY"] = "socks5://127.0.0.1:9"
    box.tenv("tm", "install", "0.17.2", env=env).fails("cannot connect", "proxy variables")
