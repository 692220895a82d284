"""The real cosign, as far as it goes offline: with our own authority and no transparency log."""

import base64
import datetime
import json
import re

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from support.binaries import posix_only, real, reference

from tenv.install import cosign
from tenv.tools import ATMOS, OPENTOFU, SOPS, TERRAGRUNT, TERRAMATE, TFLINT, TRIVY
from tenv.version import Version

pytestmark = posix_only

PEM = serialization.Encoding.PEM
WORKFLOW = "https://github.com/opentofu/opentofu/.github/workflows/release.yml@refs/"


def certificate(key, issuer_key, extensions):
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Test Fulcio")])
    now = datetime.datetime.now(datetime.UTC)
    builder = x509.CertificateBuilder(
        name, name if key is issuer_key else x509.Name([]), key.public_key(), x509.random_serial_number(),
        now - datetime.timedelta(hours=1), now + datetime.timedelta(hours=1),
    )  # fmt: skip
    for extension in extensions:
        builder = builder.add_extension(
            extension, critical=not isinstance(extension, x509.UnrecognizedExtension)
        )
    return builder.sign(issuer_key, hashes.SHA256()).public_bytes(PEM)


def sign_with(key, release):
    signature = key.sign(release.sums.read_bytes(), ec.ECDSA(hashes.SHA256()))
    release.sums.with_name(release.sums.name + ".sig").write_bytes(base64.b64encode(signature))


@pytest.fixture(params=["2.6.0", "3.0.4"])
def sign(request, box):
    """Puts cosign on PATH, and signs a release for an identity."""
    root = ec.generate_private_key(ec.SECP256R1())
    box.write({"root.pem": certificate(root, root, [x509.BasicConstraints(True, None)])}, box.top)
    offline = "--insecure-ignore-tlog --insecure-ignore-sct $chain"
    script = f'case "$*" in *--certificate*) chain="--certificate-chain {box.top}/root.pem";; esac'
    box.put_on_path(
        "cosign", f'#!/bin/sh\n{script}\nexec {real("cosign", request.param)} "$@" {offline}\n'
    )

    def sign_release(release, identity, issuer=b"https://token.actions.githubusercontent.com"):
        key = ec.generate_private_key(ec.SECP256R1())
        extensions = [
            x509.SubjectAlternativeName([x509.UniformResourceIdentifier(identity)]),
            x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.CODE_SIGNING]),
            x509.UnrecognizedExtension(x509.ObjectIdentifier("1.3.6.1.4.1.57264.1.1"), issuer),
        ]
        release.sums.with_name(release.sums.name + ".pem").write_bytes(
            base64.b64encode(certificate(key, root, extensions))
        )
        sign_with(key, release)

    return sign_release


def verification(box, tool, version):
    return json.loads((box.binary(tool, version).parent / "receipt.json").read_text())[
        "verification"
    ]


def test_a_release_with_no_pgp_signature_is_refused_without_cosign(box, site):
    site.publish("tofu", "1.6.0-rc1")
    box.tenv("tofu", "install", "1.6.0-rc1").fails(
        "has no PGP signature, and cosign is not on PATH"
    )


def test_cosign_checks_the_identity_the_issuer_and_the_signature(box, site, sign):
    release = site.publish("tofu", "1.6.0-rc1")
    for wrong in (
        [WORKFLOW + "heads/v1.66"],
        [WORKFLOW + "heads/v1.6", b"https://example.invalid"],
    ):
        sign(release, *wrong)
        box.tenv("tofu", "install", "1.6.0-rc1").fails(
            "cosign does not accept", "none of the expected identities"
        )
    sign(release, WORKFLOW + "heads/v1.6")
    release.sums.write_bytes(release.sums.read_bytes() + b"\n")
    box.tenv("tofu", "install", "1.6.0-rc1").fails("cosign does not accept", "signature")
    sign(release, WORKFLOW + "heads/v1.6")
    box.tenv("tofu", "install", "1.6.0-rc1").ok()
    assert verification(box, "tofu", "1.6.0-rc1") == "cosign"


def test_elsewhere_it_is_used_only_when_asked_for(box, site, sign):
    releases = site.publish_all("tofu", "1.9.0", "1.9.1")
    box.tenv("tofu", "install", "1.9.0").ok()
    box.tenv("tofu", "install", "1.9.1", env={"TENV_COSIGN": "true"}).fails(
        "is a signed release, but"
    )
    sign(releases[1], WORKFLOW + "heads/v1.9")
    box.tenv("tofu", "install", "1.9.1", env={"TENV_COSIGN": "true"}).ok()
    assert [verification(box, "tofu", each) for each in ("1.9.0", "1.9.1")] == ["pgp", "pgp+cosign"]


def test_terramate_s_fixed_key_must_be_the_pinned_one_or_named(box, site, sign):
    release, key = site.publish("terramate", "0.17.2"), ec.generate_private_key(ec.SECP256R1())
    sign_with(key, release)
    public = release.directory / "cosign.pub"
    public.write_bytes(
        key.public_key().public_bytes(PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    )
    box.env["TENV_COSIGN"] = "true"
    box.tenv("tm", "install", "0.17.2").fails("is not the key that tenv knows")
    box.tenv("tm", "install", "0.17.2", "--key-file", public).ok()
    assert verification(box, "terramate", "0.17.2") == "cosign"


def test_a_bundle_reaches_cosign_and_a_bad_one_is_refused(box, site, sign):
    release = site.publish("terragrunt", "1.0.6")
    release.sums.with_name("SHA256SUMS.sigstore.json").write_text("{}")
    result = box.tenv("tg", "install", "1.0.6", env={"TENV_COSIGN": "true"})
    assert "unknown flag" not in result.fails("cosign does not accept").err


def test_the_real_certificate_and_key_are_the_ones_we_expect():
    real_one = x509.load_pem_x509_certificate(
        base64.b64decode(reference("opentofu/tofu_1.6.0_SHA256SUMS.pem").read_bytes())
    )
    [identity] = real_one.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert re.match(cosign.scheme_of(OPENTOFU, Version(1, 6, 0)).identity, identity.value)
    scheme = cosign.scheme_of(TERRAMATE, Version(0, 17, 2))
    cosign.check_pinned_key(TERRAMATE, scheme, reference("keys/terramate-cosign.pub").read_bytes())


SHARED = "https://github.com/cloudposse/.github/.github/workflows/shared.yml@refs/heads/main"
PIPELINE = "release-pipeline.yml@refs/heads/main"


@pytest.mark.parametrize(
    ("tool", "version", "workflow", "first_file"),
    [
        (OPENTOFU, "1.6.0-beta4", "release.yml@refs/tags/v1.6.0-beta4", "SUMS.sig"),
        (OPENTOFU, "1.9.0-alpha1", "release.yml@refs/heads/main", "SUMS.sig"),
        (OPENTOFU, "1.10.0-beta2", "release.yml@refs/heads/v1.10", "SUMS.sig"),
        (TERRAGRUNT, "0.98.0", "release.yml@refs/tags/v0.98.0", "SUMS.sig"),
        (TERRAGRUNT, "1.0.3", "release.yml@refs/tags/v1.0.3", "SUMS.sigstore.json"),
        (TERRAGRUNT, "1.0.4", "release.yml@refs/heads/main", "SUMS.sigstore.json"),
        (ATMOS, "1.233.0", SHARED, "SUMS.sigstore.json"),
        (ATMOS, "1.233.2-rc.3", PIPELINE, "SUMS.sigstore.json"),
        (ATMOS, "1.234.9", PIPELINE, "SUMS.sigstore.json"),
        (ATMOS, "1.236.0-test.1", PIPELINE, "SUMS.sigstore.json"),
        (ATMOS, "1.235.0-rc.1", "release-tag-build.yml@refs/tags/v1.235.0-rc.1", ".json"),
        (ATMOS, "1.235.0", "release-tag-build.yml@refs/tags/v1.235.0", ".json"),
        (TFLINT, "0.64.0", "release.yml@refs/tags/v0.64.0", "checksums.txt.keyless.sig"),
        (TRIVY, "0.70.0", "reusable-release.yaml@refs/tags/v0.70.0", "sums.txt.sigstore.json"),
        (SOPS, "3.12.2", "release.yml@refs/tags/v3.12.2", "sops-v3.12.2.checksums.sig"),
        (SOPS, "3.13.3", "release.yml@refs/tags/v3.13.3", "v3.13.3.checksums.sigstore.json"),
    ],
)
def test_who_signs_each_release(tool, version, workflow, first_file):
    scheme = cosign.scheme_of(tool, Version.release(version))
    own = f"https://github.com/{tool.repository}/.github/workflows/"
    identity = workflow if workflow == SHARED else own + workflow
    assert re.search(scheme.identity, identity) and scheme.files[0].endswith(first_file)
    others = [identity.replace("github.com/", "github.com/x"), "https://x/" + identity]
    others += [] if tool is SOPS else [SHARED, own + PIPELINE]
    assert [each for each in others if each != identity and re.search(scheme.identity, each)] == []


@pytest.mark.parametrize(
    ("tool", "version", "signature", "its_certificate"),
    [
        (TFLINT, "0.64.0", "checksums.txt.keyless.sig", "checksums.txt.pem"),
        (SOPS, "3.12.2", "sops-v3.12.2.checksums.sig", "sops-v3.12.2.checksums.pem"),
    ],
)
def test_a_companion_s_signature(box, site, sign, tool, version, signature, its_certificate):
    release = site.publish(tool.name, version)
    workflow = f"https://github.com/{tool.repository}/.github/workflows/release.yml"
    sign(release, f"{workflow}@refs/tags/v{version}")
    for suffix, name in ((".sig", signature), (".pem", its_certificate)):
        (release.directory / (release.sums.name + suffix)).rename(release.directory / name)
    box.tenv(tool.command, "install", version, env={"TENV_COSIGN": "true"}).ok()
    assert verification(box, tool.name, version) == "cosign"
