"""Installing from a remote that behaves, and from one that does not."""

import hashlib
import json
import os
import random
import signal
import time

import pytest
from support.binaries import TITLES, posix_only, stand_in
from support.box import requires, wait_until
from support.site import HERE, Signer, cut_after, packed, stall_after, status

from tenv.install.installer import Installer
from tenv.install.releases import Releases
from tenv.remote.assets import Platform
from tenv.resolve.context import Context
from tenv.resolve.root import Root
from tenv.resolve.tables.versions import demand_of
from tenv.tools import TERRAFORM
from tenv.world import World

PADDING = b"\nexit\n" + random.Random(1).randbytes(400_000)


def debris(box):
    return list(box.root.glob(".staging/*"))


@pytest.mark.parametrize(
    ("tool", "version", "method", "words"),
    [
        ("tofu", "1.6.1", "pgp", "PGP signature and SHA-256"),
        ("terraform", "1.9.8", "pgp", "PGP signature and SHA-256"),
        ("terragrunt", "1.0.6", "pgp", "PGP signature and SHA-256"),
        ("terragrunt", "0.67.16", "sha256", "SHA-256 only"),
        ("terramate", "0.17.2", "sha256", "SHA-256 only"),
        ("atmos", "1.200.0", "sha256", "SHA-256 only"),
    ],
)
def test_each_tool_installs_and_runs(box, site, tool, version, method, words):
    release = site.publish(tool, version)
    message = f"tenv: installed {TITLES[tool]} {version} (verified: {words})\n"
    assert box.tenv(tool, "install", version) == (0, "", message)
    directory = box.binary(tool, version).parent
    assert {path.stem for path in directory.iterdir()} == {tool, "receipt"}
    assert json.loads((directory / "receipt.json").read_text()) == {
        "format": 1,
        "source": f"{site.url}{release.path}/{release.asset.name}",
        "platform": HERE,
        "asset": release.asset.name,
        "archive_sha256": hashlib.sha256(release.asset.read_bytes()).hexdigest(),
        "binary_sha256": hashlib.sha256(box.binary(tool, version).read_bytes()).hexdigest(),
        "verification": method,
        "signer": site.signer.fingerprint if method == "pgp" else "",
    }
    assert box.version_of(tool) == f"{TITLES[tool]} v{version}"
    assert all(path.startswith(release.path + "/") for path in site.paths)  # and so no list

    site.requests.clear()
    again = f"tenv: {TITLES[tool]} {version} is already installed\n"
    assert (box.tenv(tool, "install", version), site.requests) == ((0, "", again), [])


def test_install_without_a_request_takes_the_directory_s_or_the_latest(box, site):
    site.publish_all("tofu", "1.7.0", "1.7.3", "1.9.1", "1.10.0-rc1")
    box.put("tofu", "1.7.0")
    box.tenv("tofu", "install").ok()
    box.write({"v.tf": requires("~> 1.7.0")})
    box.tenv("tofu", "install").ok()
    assert box.installed("tofu") == ["1.7.0", "1.7.3", "1.9.1"]


@posix_only
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM", "SIGINT"])
@pytest.mark.parametrize("phase", ["download", "new/tofu"])
def test_a_killed_install_leaves_nothing_and_blocks_nothing(box, site, name, phase):
    site.publish("tofu", "1.6.1", stand_in("tofu", "1.6.1") + PADDING + bytes(60_000_000))
    if phase == "download":
        site.script(".zip", stall_after(200_000))
    process = box.start("tenv", "tofu", "install", "1.6.1")
    wait_until(lambda: any(path.stat().st_size for path in box.root.glob(f".staging/*/{phase}")))
    process.send_signal(getattr(signal, name))
    assert box.finish(process) == (-getattr(signal, name), "", "")
    assert box.tenv("tofu", "list", "-q") == (0, "", "")

    site.publish("tofu", "1.6.1")
    assert "waiting" not in box.tenv("tofu", "install", "1.6.1").ok().err
    assert (box.installed("tofu"), debris(box)) == (["1.6.1"], [])


def test_what_the_go_tenv_left_is_not_installed_and_causes_no_wait(box, site):
    site.publish("tofu", "1.6.1")
    box.binary("tofu", "1.6.1").parent.mkdir(parents=True)
    box.write({"OpenTofu.lock": "", "OpenTofu/.lock": ""}, box.root)
    assert box.tenv("tofu", "list", "-q") == (0, "", "")
    assert "waiting" not in box.tenv("tofu", "install", "1.6.1").ok().err
    assert box.version_of("tofu") == "OpenTofu v1.6.1"


def test_32_auto_installing_shims_download_once(box, site):
    site.publish("tofu", "1.6.1")
    box.write({".opentofu-version": "1.6.1"})
    processes = []
    for _ in range(32):
        processes.append(box.start("tofu", env={"TENV_AUTO_INSTALL": "true"}))
        time.sleep(0.02)
    results = {box.finish(process) for process in processes}
    assert {each[:2] for each in results} == {(0, "OpenTofu v1.6.1\n")}, "".join(
        each.err for each in results
    )
    assert sum(path.endswith(".zip") for path in site.paths) == 1


def test_retries_obey_retry_after(box, site):
    site.publish("tofu", "1.6.1")
    times = []

    def timed(behave):
        return lambda reply: (times.append(time.monotonic()), behave(reply))

    replies = (status(502), status(429, Retry_After="1"), lambda reply: reply.serve())
    site.script(".zip", *map(timed, replies))
    box.tenv("tofu", "install", "1.6.1").ok()
    assert times[2] - times[1] >= 1


@pytest.mark.parametrize(
    ("behaviour", "phrase"),
    [
        (status(401), "answered 401 Unauthorized; give a valid login"),
        (status(404), "answered 404 Not Found; check the version"),
        (status(200, b"<!DOCTYPE html><form>Sign in</form>"), "probably a login page"),
        (cut_after(0), "was cut short"),
        (stall_after(0), "stalled for 0.3 seconds"),
        (status(503), "answered 503 Service Unavailable; try again later"),
        (status(429, Retry_After="3600"), "a rate limit; try again in 3600 seconds"),
    ],
)
@pytest.mark.parametrize("file", ["asset", "sums"])
def test_each_failure_has_its_own_message(box, site, behaviour, phrase, file):
    release = site.publish("tofu", "1.6.1")
    name = getattr(release, file).name
    site.script(name, *[behaviour] * 30)
    timeout = {"TENV_HTTP_TIMEOUT": "0.3" if "stalled" in phrase else "20"}
    result = box.tenv("tofu", "install", "1.6.1", env=timeout)
    result.fails(phrase, f"{site.url}{release.path}/{name}")
    assert (result.err.count("\n"), box.installed("tofu"), debris(box)) == (1, [], [])


def test_a_broken_download_is_resumed(box, site):
    site.publish("tofu", "1.6.1", stand_in("tofu", "1.6.1") + PADDING)
    site.script(".zip", *[cut_after(70_000)] * 5)
    box.tenv("tofu", "install", "1.6.1").ok()
    ranges = [r.headers.get("range") for r in site.requests if r.path.endswith(".zip")]
    assert ranges == [None, *(f"bytes={70_000 * n}-" for n in range(1, 6))]


def test_a_server_without_ranges_is_read_from_the_start(box, site):
    site.publish("tofu", "1.6.1", stand_in("tofu", "1.6.1") + PADDING)
    site.script(".zip", cut_after(70_000), lambda reply: reply.send(200, reply.content()))
    box.tenv("tofu", "install", "1.6.1").ok()
    assert box.binary("tofu", "1.6.1").read_bytes().endswith(PADDING)


def flip(path):
    data = bytearray(path.read_bytes())
    data[3] = ord("0") if data[3] != ord("0") else ord("1")
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("tamper", "phrase"),
    [
        (lambda release: release.seal(Signer()), "is by another key"),
        (lambda release: flip(release.sums), "does not match the file"),
        (lambda release: flip(release.asset), "but should be"),
        (lambda release: release.signature.unlink(), "is a signed release, but"),
        (lambda release: release.signature.write_bytes(b""), "the signature of"),
        (
            lambda release: release.sums.write_text("0" * 64 + "  other\n"),
            "does not match the file",
        ),
    ],
)
@pytest.mark.parametrize("verifier", ["as installed", "rpgp"])
def test_tampering_is_refused_and_never_leads_to_an_older_release(
    box, site, tamper, phrase, verifier
):
    tamper(site.publish_all("tofu", "1.6.1", "1.6.2")[1])
    env = {"PATH": box.root / "bin"} if verifier == "rpgp" else {}
    box.tenv("tofu", "install", "latest", env=env).fails(phrase)
    assert (list(box.root.glob("OpenTofu/*")), debris(box)) == ([], [])
    box.tenv("tofu", "install", "1.6.1", env=env).ok()


def test_the_whole_name_is_matched_in_the_sums(box, site):
    release = site.publish("terragrunt", "1.0.6", kinds=["", ".tar.gz", ".zip"])
    assert release.sums.read_text().splitlines()[1].endswith(".tar.gz")
    box.tenv("tg", "install", "1.0.6").ok()
    assert box.binary("terragrunt", "1.0.6").read_bytes() == release.asset.read_bytes()


@pytest.mark.parametrize("tool", ["tofu", "terragrunt"])
def test_a_mirror_may_hold_any_one_kind_of_asset(box, site, tool):
    release = site.publish(tool, "1.6.3", kinds=[".zip" if tool == "tofu" else "", ".tar.gz"])
    release.asset.unlink()
    box.tenv(tool, "install", "1.6.3").ok()
    assert box.version_of(tool) == f"{TITLES[tool]} v1.6.3"


def test_a_release_without_a_build_is_passed_over_with_a_notice(box, site):
    site.publish("tofu", "1.6.1")
    site.publish("tofu", "1.6.2", platforms=["solaris_amd64"])
    notice = f"tenv: OpenTofu 1.6.2 has no build for {HERE}; trying the next release\n"
    assert box.tenv("tofu", "install", "1.6").ok().err.startswith(notice)
    assert box.installed("tofu") == ["1.6.1"]
    box.tenv("tofu", "install", "1.6.2").fails(f"has no build for {HERE}")


def test_an_arm_mac_takes_the_intel_build_with_a_notice(box, site, capsys):
    site.publish("terraform", "0.13.7", platforms=["darwin_amd64"])
    context = Context(World(box.env | {"TENV_ROOT": str(box.root), "TENV_VALIDATION": "sha"}))
    with Releases(context) as releases:
        installer = Installer(releases)
        installer.platform = Platform("darwin", "arm64")
        installer.satisfy(demand_of(Root(context, str(box.project)), TERRAFORM, "0.13.7"))
    assert (
        "Terraform 0.13.7 has no darwin_arm64 build; using darwin_amd64" in capsys.readouterr().err
    )
    assert box.installed("terraform") == ["0.13.7"]


def test_a_mistyped_version_gets_the_nearest(box, site):
    site.publish_all("tofu", "1.6.1", "1.9.1")
    box.tenv("tofu", "install", "1.9.11").fails("404", "did you mean 1.9.1?")


@pytest.mark.parametrize("kind", [".zip", ".tar.gz"])
def test_only_the_expected_binary_leaves_an_archive(box, site, kind):
    release = site.publish("tofu", "1.6.3", kinds=[kind])
    name = box.binary("tofu", "1.6.3").name
    hostile = {"../../../evil": b"x", str(box.top / "evil"): b"x", f"sub/{name}": b"x"}
    release.asset.write_bytes(packed(kind, hostile))
    release.seal()
    box.tenv("tofu", "install", "1.6.3").fails("does not hold", "named tofu")
    release.asset.write_bytes(packed(kind, hostile | {name: stand_in("tofu", "1.6.3")}))
    release.seal()
    box.tenv("tofu", "install", "1.6.3").ok()
    assert list(box.top.rglob("evil")) == []
    assert len(os.listdir(box.binary("tofu", "1.6.3").parent)) == 2


@pytest.mark.parametrize("kind", [".zip", ".tar.gz"])
def test_archives_unpack_without_the_faster_library_too(box, site, kind):
    binary = stand_in("tofu", "1.6.3") + PADDING + bytes(5_000_000)
    site.publish("tofu", "1.6.3", binary, kinds=[kind])
    box.write({"isal.py": "raise ImportError"})
    box.tenv("tofu", "install", "1.6.3", env={"PYTHONPATH": box.project}).ok()
    assert box.binary("tofu", "1.6.3").read_bytes() == binary


def test_a_release_without_checksums_needs_a_flag(box, site):
    site.publish("terragrunt", "0.17.0").sums.unlink()
    box.tenv("tg", "install", "0.17.0").fails("published without checksums", "--skip-sha")
    assert (
        "was not fully verified" in box.tenv("tg", "install", "0.17.0", "--skip-sha", "-q").ok().err
    )


def test_install_and_use_say_how_to_mend_the_shims(bare, site):
    site.publish("tofu", "1.6.1")
    no_shims = {"PATH": bare.programs}
    assert (
        "run `tenv setup`, then add" in bare.tenv("tofu", "install", "1.6.1", env=no_shims).ok().err
    )
    bare.tenv("setup").ok()
    assert (
        "the shims are not on PATH; add" in bare.tenv("tofu", "use", "1.6.1", env=no_shims).ok().err
    )
    assert (
        bare.tenv("tofu", "use", "1.6.1").ok().err
        == "tenv: wrote 1.6.1 to ~/.tenv/OpenTofu/version\n"
    )


def test_auto_install_is_off_and_the_refusal_names_the_pin_and_the_command(box, site):
    box.write({".opentofu-version": "1.6.1\n"})
    assert box.run("tofu", "plan").refused().err == (
        "tenv: OpenTofu 1.6.1 is not installed (pinned by .opentofu-version:1); "
        "run `tenv tofu install 1.6.1`\n"
    )
    assert site.requests == []


def test_auto_install_never_fetches_what_nothing_asks_for(box, site):
    site.publish("tofu", "1.6.1")
    box.run("tofu", "plan", env={"TENV_AUTO_INSTALL": "true"}).refused("nothing here asks")
    assert site.requests == []
