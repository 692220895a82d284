import contextlib
import os
import shutil
import signal
import ssl
from pathlib import Path

import pytest
import trustme
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("support")

from support.box import Box  # noqa: E402
from support.site import KEY_VARIABLES, Signer, Site  # noqa: E402

from tenv.shim import setup  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

VENDOR_HOSTS = (
    "github.com", "api.github.com", "get.opentofu.org", "releases.hashicorp.com",
    "www.hashicorp.com", "gruntwork.io", "127.0.0.1", "localhost",
)  # fmt: skip


@pytest.fixture(scope="session", autouse=True)
def default_signals():
    """Under `nohup` or `&` some are ignored. A child inherits that, but not a handler."""
    for name in ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


class _NoLinks(pytest.skip.Exception, Exception):
    """It skips a test. pytest makes links of its own, and passes over an Exception there."""


def _refuse_a_link(*_, **__):
    raise _NoLinks("links cannot be made here")


@pytest.fixture(scope="session", autouse=True)
def links_or_skip(tmp_path_factory):
    """Windows wants a privilege for a link. Wine reports success, and makes none."""
    link = tmp_path_factory.mktemp("links") / "link"
    with contextlib.suppress(OSError):
        link.symlink_to("target")
    with pytest.MonkeyPatch.context() as patch:
        if not link.is_symlink():
            patch.setattr(os, "symlink", _refuse_a_link)
        yield


@pytest.fixture(scope="session")
def shim_roots(tmp_path_factory):
    """What `tenv setup` writes for each launcher, made once."""
    roots = {}
    for kind in ["python"] + ["native"] * bool(setup.native_launcher()):
        maker = Box(tmp_path_factory.mktemp(kind))
        maker.tenv("setup", "--launcher", kind).ok()
        roots[kind] = maker.root
    return roots


@pytest.fixture
def bare(tmp_path):
    """An empty home."""
    return Box(tmp_path)


@pytest.fixture
def box(bare, shim_roots):
    """A home with shims."""
    bare.copy_shims(shim_roots.get("native", shim_roots["python"]))
    return bare


@pytest.fixture(params=["native", "python"])
def either(request, bare, shim_roots):
    """A home with shims, once for each launcher."""
    if request.param not in shim_roots:
        pytest.skip("tenv was built without the native launcher")
    bare.copy_shims(shim_roots[request.param])
    bare.launcher = request.param
    return bare


@pytest.fixture(scope="session")
def signer():
    return Signer()


@pytest.fixture
def site(bare, signer):
    """A custom remote for every tool."""
    server = Site(bare.top / "site", signer)
    bare.env |= server.variables
    yield server
    server.close()


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def vendors(bare, signer, authority):
    """No remote is set: a proxy on loopback plays the vendors' own hosts."""
    server = Site(bare.top / "vendors", signer)
    server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(*VENDOR_HOSTS).configure_cert(server.tls)
    authority.cert_pem.write_to_path(bare.top / "ca.pem")
    bare.env |= {"HTTPS_PROXY": server.url, "SSL_CERT_FILE": str(bare.top / "ca.pem")}
    bare.env |= dict.fromkeys(KEY_VARIABLES, str(server.key))
    yield server
    server.close()


@pytest.fixture
def clone(bare):
    """A git repository of this checkout as it is now, committed or not."""
    checkout, target = Path(__file__).parents[1], bare.top / "clone"
    ignored = shutil.ignore_patterns(
        ".git", ".venv*", ".*_cache", ".hypothesis", "__pycache__", "dist"
    )
    shutil.copytree(checkout, target, ignore=ignored)
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "A copy"]):
        bare.git("-C", target, *arguments)
    return target


@pytest.fixture
def online(bare, tmp_path_factory):
    """An empty home that reaches the package index as this machine does."""
    bare.reach_the_index(tmp_path_factory.getbasetemp())
    return bare
