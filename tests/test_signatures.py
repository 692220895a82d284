"""Both PGP verifiers under the same tests, and the search for the vendor's key."""

import shutil
import ssl
import subprocess
import sys
import tempfile

import pytest
from openpgp.composed import SignedPublicKey
from openpgp.packet import Packet
from support.binaries import posix_only, reference, system_program
from support.box import requires

from tenv.install import pgp
from tenv.install.pgp_facts import BadSignatureError

HASHICORP = "C874011F0AB405110D02105534365D9472D7468F"
DATA = b"some checksums\n"


@pytest.fixture(params=["gpg", "rpgp"])
def verify(request, monkeypatch):
    if request.param == "gpg":
        system_program("gpg")
    else:
        monkeypatch.setattr(pgp, "gpg_program", lambda: None)
    return lambda *arguments: pgp.verify(*arguments).primary


def release(version, suffix=".sig"):
    sums = f"terraform/terraform_{version}_SHA256SUMS"
    return reference(sums).read_bytes(), reference(sums + suffix).read_bytes()


def key(*names):
    return b"\n".join(reference(f"keys/{name}.asc").read_bytes() for name in names)


@pytest.mark.parametrize(
    "keys",
    [["hashicorp-2030"], ["hashicorp-two-blocks"], ["hashicorp-2030", "hashicorp-expired-2026"]],
)
def test_hashicorp_s_real_signatures_verify(verify, keys):
    for signed in [
        release("0.11.15"),
        release("0.13.1", ".72D7468F.sig"),  # by a subkey that has since expired
        release("1.6.6"),
        release("1.14.9"),
        release("1.15.8"),
    ]:
        assert verify(*signed, key(*keys), HASHICORP) == HASHICORP


def test_the_expired_copy_vouches_only_for_what_it_signed_in_time(verify):
    assert verify(*release("1.6.6"), key("hashicorp-expired-2026"), HASHICORP) == HASHICORP
    with pytest.raises(BadSignatureError, match="when its key was not valid"):
        verify(*release("1.15.8"), key("hashicorp-expired-2026"), HASHICORP)


def test_the_revoked_key_does_not_count_even_beside_the_right_one(verify):
    signed = release("0.13.1", ".348FFC4C.sig")
    with pytest.raises(BadSignatureError, match="by another key"):
        verify(*signed, key("hashicorp-2030"), HASHICORP)
    with pytest.raises(BadSignatureError, match="not by the vendor's"):
        verify(*signed, key("hashicorp-2030", "hashicorp-348FFC4C-DO-NOT-TRUST"), HASHICORP)


def test_a_tampered_file_does_not_verify(verify):
    sums, signature = release("1.6.6")
    with pytest.raises(BadSignatureError, match="does not match"):
        verify(sums + b"\n", signature, key("hashicorp-2030"), HASHICORP)


@pytest.mark.parametrize("name", ["opentofu.asc", "opentofu.gpg", "gruntwork.asc"])
def test_the_other_vendors_keys_load_and_are_the_pinned_ones(verify, name):
    from tenv.install.pgp_rpgp import _keys
    from tenv.tools import OPENTOFU, TERRAGRUNT

    data = reference(f"keys/{name}").read_bytes()
    with pytest.raises(BadSignatureError, match="by another key"):  # not "holds no PGP key"
        verify(*release("1.6.6"), data, None)
    tool = TERRAGRUNT if "grunt" in name else OPENTOFU
    assert [each.fingerprint.upper() for each in _keys(data)] == [tool.signing.fingerprint]


class Keyring:
    """Keys with a history, which the real gpg makes."""

    def __init__(self, home):
        self.home = home

    def gpg(self, *arguments, year=2020, stdin=b""):
        command = ["gpg", "--homedir", self.home, "--batch", "--no-tty", "--passphrase", ""]
        command += ["--pinentry-mode", "loopback", "--faked-system-time", f"{year}0601T000000!"]
        return subprocess.run(
            [*command, *arguments], input=stdin, capture_output=True, check=True
        ).stdout

    def create(self, name, expires="never", subkey=False):
        self.gpg("--quick-generate-key", name, "ed25519", "cert" if subkey else "sign", expires)
        listed = self.gpg("--with-colons", "--list-keys", name).decode()
        fingerprint = listed.partition("\nfpr:")[2].strip(":")[:40]
        if subkey:
            self.gpg("--quick-add-key", fingerprint, "ed25519", "sign", "never")
        return fingerprint

    def sign(self, name, *options, year=2020):
        return self.gpg("-u", name, *options, "--detach-sign", year=year, stdin=DATA)

    def export(self, name):
        return self.gpg("--armor", "--export", name)

    def revoke(self, name, which):
        script = f"{which}revkey\ny\n0\n\ny\nsave\n".encode()
        self.gpg("--command-fd", "0", "--edit-key", name, year=2021, stdin=script)


@pytest.fixture
def keyring():
    system_program("gpg")
    home = tempfile.mkdtemp()  # short, since the agent's socket goes in it
    yield Keyring(home)
    subprocess.run(["gpgconf", "--homedir", home, "--kill", "all"], check=False)
    shutil.rmtree(home, ignore_errors=True)


@posix_only
def test_an_expired_and_a_renewed_block_verify_in_either_order(verify, keyring):
    fingerprint = keyring.create("vendor", "2y")
    expired, old = keyring.export("vendor"), keyring.sign("vendor")
    keyring.gpg("--quick-set-expire", fingerprint, "50y", year=2021)
    renewed, new = keyring.export("vendor"), keyring.sign("vendor", year=2024)
    for both in (expired + renewed, renewed + expired):
        assert [verify(DATA, each, both, fingerprint) for each in (old, new)] == [fingerprint] * 2
    with pytest.raises(BadSignatureError, match="not valid"):
        verify(DATA, new, expired, fingerprint)


@posix_only
@pytest.mark.parametrize("which", ["", "key 1\n"], ids=["primary", "subkey"])
@pytest.mark.parametrize("expires", ["never", "2y"])
def test_a_revoked_key_counts_for_nothing(verify, keyring, which, expires):
    fingerprint = keyring.create("vendor", expires, subkey=True)
    before, signature = keyring.export("vendor"), keyring.sign("vendor")
    assert verify(DATA, signature, before, fingerprint) == fingerprint
    keyring.revoke("vendor", which)
    with pytest.raises(BadSignatureError, match="revoked"):
        verify(DATA, signature, before + keyring.export("vendor"), fingerprint)


@posix_only
def test_a_stranger_s_subkey_grafted_onto_the_key_does_not_count(verify, keyring):
    fingerprint = keyring.create("vendor")
    keyring.create("stranger", subkey=True)
    packets = Packet.from_bytes_many(keyring.gpg("--export", "stranger"))
    grafted = keyring.gpg("--export", "vendor") + b"".join(each.to_bytes() for each in packets[-2:])
    assert len(SignedPublicKey.from_bytes(grafted).public_subkeys) == 1
    with pytest.raises(BadSignatureError):
        verify(DATA, keyring.sign("stranger"), grafted, fingerprint)


@posix_only
def test_armour_and_certifications_by_others_are_fine_but_sha1_is_not(verify, keyring):
    fingerprint = keyring.create("vendor")
    keyring.create("friend")
    keyring.gpg("-u", "friend", "--quick-sign-key", fingerprint)
    assert (
        verify(DATA, keyring.sign("vendor", "--armor"), keyring.export("vendor"), None)
        == fingerprint
    )
    with pytest.raises(BadSignatureError):
        verify(
            DATA, keyring.sign("vendor", "--digest-algo", "SHA1"), keyring.export("vendor"), None
        )


def publish_real(box, vendors, *versions):
    del box.env["TFENV_HASHICORP_PGP_KEY"]
    for version in versions:
        sums, signature = release(version)
        vendors.put(f"terraform/{version}/terraform_{version}_SHA256SUMS", sums)
        vendors.put(f"terraform/{version}/terraform_{version}_SHA256SUMS.sig", signature)


def test_a_key_server_stands_in_for_the_vendor_and_the_store_keeps_the_key(box, vendors, authority):
    publish_real(box, vendors, "1.6.6")
    vendors.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    hosts = ("*.hashicorp.com", "keyserver.ubuntu.com", "keys.openpgp.org")
    authority.issue_cert(*hosts).configure_cert(vendors.tls)
    box.write({".terraform-version": "1.6.6", "main.tf": requires(">= 1")})
    box.put("terraform", "1.5.7")
    box.tenv("lock").fails("pgp-key.txt answered 404", "keys.openpgp.org", "name a copy in")
    vendors.put("pks/lookup", vendors.key.read_bytes())  # a stranger's
    box.tenv("lock").fails("is by another key")
    vendors.put(f"vks/v1/by-fingerprint/{HASHICORP}", key("hashicorp-2030"))
    box.tenv("lock").ok()

    # A CI job has the tool's folder from its cache, and nothing else.
    job = type(box)(box.top / "job")
    job.env |= {name: box.env[name] for name in ("HTTPS_PROXY", "SSL_CERT_FILE")}
    shutil.copytree(box.root / "Terraform", job.root / "Terraform")
    job.write({".terraform-version": "1.6.6", "main.tf": requires(">= 1")})
    vendors.requests.clear()
    job.tenv("lock").ok()
    assert {request.host for request in vendors.requests} == {"releases.hashicorp.com"}


def test_terragrunt_s_key_is_also_sought_among_the_release_s_files(box, vendors):
    published = vendors.publish("terragrunt", "1.0.6")
    vendors.put(f"{published.path}/terragrunt-signing-key.asc", vendors.key.read_bytes())
    result = box.tenv("tg", "install", "1.0.6", env={"TG_PGP_KEY": None})
    result.fails("not by the vendor's", "terragrunt-signing-key.asc")


def test_the_pinned_key_is_sought_in_the_cache_then_the_remote_then_the_vendor(box, vendors):
    """`lock` verifies without downloading, so HashiCorp's real files can go all the way."""
    publish_real(box, vendors, "1.6.6", "1.15.8")

    def lock(version):
        vendors.requests.clear()
        box.write({".terraform-version": version, "main.tf": requires(">= 1")})
        result = box.tenv("lock", env={"TFENV_REMOTE": vendors.url})
        return result, [
            r.host + r.path for r in vendors.requests if r.path.endswith((".asc", ".txt"))
        ]

    both = [f"{vendors.url[7:]}/keys/{HASHICORP}.asc", "www.hashicorp.com/.well-known/pgp-key.txt"]
    vendors.put(f"keys/{HASHICORP}.asc", vendors.key.read_bytes())  # the wrong key under that name
    lock("1.6.6")[0].fails("is by another key")
    vendors.put(".well-known/pgp-key.txt", key("hashicorp-expired-2026"))
    assert lock("1.6.6")[1] == both
    (box.project / "tenv.lock").unlink()
    result, asked = lock("1.6.6")
    assert (result.status, asked) == (0, [])

    vendors.put(".well-known/pgp-key.txt", key("hashicorp-two-blocks"))
    result, asked = lock("1.15.8")  # too new for the cached copy
    assert (result.status, asked) == (0, both)
    assert "terraform_1.15.8_linux_s390x.zip" in box.read("tenv.lock")
    assert not (box.home / ".gnupg").exists()


def test_a_remote_cannot_supply_its_own_key_under_the_vendor_s_name(box, site):
    site.publish("terraform", "1.9.8")
    site.put(f"keys/{HASHICORP}.asc", site.key.read_bytes())
    result = box.tenv("tf", "install", "1.9.8", env={"TFENV_HASHICORP_PGP_KEY": None})
    result.fails(f"not by the vendor's {HASHICORP}")


def test_with_neither_verifier_the_error_says_to_install_gpg(box, site):
    site.publish("tofu", "1.9.1")
    program = "import sys; sys.modules['openpgp'] = None; from tenv.cli.main import main; main()"
    command, env = (sys.executable, "-c", program), {"PATH": str(box.root / "bin")}
    box.run(*command, "tofu", "install", "1.9.1", env=env).fails("there is no gpg", "install GnuPG")
    assert "gpg is missing" in box.run(*command, "doctor", env=env).out
    assert box.installed("tofu") == []
