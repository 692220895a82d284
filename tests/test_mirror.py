"""`mirror`, TENV_MIRROR and TENV_OFFLINE."""

import json
import os
import sys

import pytest
from support import estates
from support.binaries import linux_only, real, reference
from support.box import TENV, Box
from support.site import HERE, KEY_VARIABLES, PARENTS, Site

# Runs tenv, and dies if it so much as makes a socket.
NO_SOCKETS = """
import os, sys
local = ["socket.gethostname"] * (os.name == "nt")  # platform.machine() asks for it there
sys.addaudithook(lambda event, _: event.startswith("socket.") and event not in local and os._exit(99))
from tenv.cli.main import main
main()
"""


@pytest.fixture
def tree(box):
    return box.top / "mirror"


@pytest.fixture
def far(box, site, tree):
    """Another machine, which has only the mirror."""
    other = Box(box.top / "far")
    other.tenv("setup").ok()
    other.env |= dict.fromkeys(KEY_VARIABLES, str(tree / f"keys/{site.signer.fingerprint}.asc"))
    other.env["TENV_MIRROR"] = str(tree)
    return other


def files(tree):
    return sorted(path.relative_to(tree).as_posix() for path in tree.rglob("*") if path.is_file())


def test_the_tree_is_in_the_vendors_layout_and_a_second_run_fetches_only_what_is_new(
    box, site, tree
):
    platforms = ["linux_arm64", "darwin_arm64", "windows_amd64"]
    site.publish("terraform", "1.9.8", platforms=platforms)
    site.publish("tofu", "1.9.1", platforms=platforms, kinds=[".tar.gz", ".zip"])
    site.put(f"{PARENTS['tofu']}/v1.9.1/tofu_1.9.1_SHA256SUMS.pem", "for cosign")
    command = ("mirror", tree, "tf@1.9.8", "tofu@1.9.1", "--platform", "linux_arm64")
    assert box.tenv(*command).ok().out == "Terraform 1.9.8\nOpenTofu 1.9.1\n"
    tofu = [
        "index.html",
        *(
            f"tofu_1.9.1_{end}"
            for end in ("SHA256SUMS", "SHA256SUMS.gpgsig", "SHA256SUMS.pem", "linux_arm64.zip")
        ),
    ]
    terraform = ["index.html", "index.json"]
    terraform += [
        f"terraform_1.9.8_{end}"
        for end in ("SHA256SUMS", "SHA256SUMS.72D7468F.sig", "SHA256SUMS.sig", "linux_arm64.zip")
    ]
    assert files(tree) == [
        ".lock",
        f"keys/{site.signer.fingerprint}.asc",
        f"{PARENTS['tofu']}/index.html",
        *(f"{PARENTS['tofu']}/v1.9.1/{name}" for name in tofu),
        *(f"terraform/1.9.8/{name}" for name in terraform),
        "terraform/index.html",
        "terraform/index.json",
    ]
    [build] = json.loads((tree / "terraform/index.json").read_text())["versions"]["1.9.8"]["builds"]
    assert (build["os"], build["arch"], build["filename"]) == (
        "linux",
        "arm64",
        "terraform_1.9.8_linux_arm64.zip",
    )

    site.requests.clear()
    box.tenv(*command, "--platform", "darwin_arm64").ok()
    assert [path.rpartition("/")[2] for path in site.paths] == [
        "terraform_1.9.8_darwin_arm64.zip",
        "tofu_1.9.1_darwin_arm64.zip",
    ]
    box.tenv(*command, "--platform", "plan9_amd64").fails("no tool is built for")


def test_nothing_unverified_is_added_and_damage_is_repaired(box, site, tree):
    site.publish("tofu", "1.9.1").asset.write_bytes(b"tampered")
    site.publish("terraform", "1.9.8").signature.write_bytes(b"tampered")
    box.tenv("mirror", tree, "tofu@1.9.1").fails("but should be")
    box.tenv("mirror", tree, "tf@1.9.8").fails("the signature of")
    assert files(tree) == [".lock"]

    release = site.publish("atmos", "1.200.0")
    box.tenv("mirror", tree, "atmos@latest").ok()
    genuine = {name: (tree / name).read_bytes() for name in files(tree)}
    forger = Site(tree)
    forger.publish("atmos", "1.200.0", b"forged, with checksums to match")
    forger.close()
    forger.key.unlink()
    box.tenv("mirror", tree, "atmos@1.200.0").ok()
    assert {name: (tree / name).read_bytes() for name in files(tree)} == genuine
    assert release.asset.read_bytes() in genuine.values()


@pytest.mark.parametrize("form", ["directory", "file", "http"])
def test_a_repository_s_mirror_serves_another_machine(box, site, tree, far, form):
    estates.publish(site)
    for machine in (box, far):
        machine.write(estates.FILES)
        machine.commit()
    box.tenv("mirror", tree).ok()
    server = Site(tree)
    far.env["TENV_MIRROR"] = {"directory": str(tree), "file": tree.as_uri(), "http": server.url}[
        form
    ]
    far.env["HTTPS_PROXY"] = site.url  # any request that went elsewhere would show there
    site.requests.clear()
    assert far.tenv("tf", "list-remote").ok().out == "1.5.7\n1.9.8\n"
    assert far.tenv("sync").ok().err.count("PGP signature") == 4
    far.tenv("tofu", "install", "1.11.5").fails("1.11.5")
    far.tenv("tf", "uninstall", "1.5.7").ok()
    far.tenv("tf", "install", "1.5.7", env={"TFENV_HASHICORP_PGP_KEY": None}).fails(
        "cannot get the signing key"
    )
    assert site.requests == []
    far.tenv(
        "tofu", "install", "1.11.5", env={"TOFUENV_REMOTE": site.url}
    ).ok()  # its own remote wins
    server.close()


def test_hashicorp_s_real_key_in_a_mirror_needs_no_setting(box, tree):
    name = "terraform_1.15.8_SHA256SUMS"
    content = {
        f"terraform/1.15.8/{each}": reference(f"terraform/{each}").read_bytes()
        for each in (name, f"{name}.sig")
    }
    content["keys/C874011F0AB405110D02105534365D9472D7468F.asc"] = reference(
        "keys/hashicorp-2030.asc"
    ).read_bytes()
    box.write(content, tree)
    box.write({"main.tf": "", ".terraform-version": "1.15"})
    box.tenv("lock", env={"TENV_MIRROR": tree, "TENV_OFFLINE": "true"}).ok()
    assert 'terraform = "1.15.8"' in box.read("tenv.lock")


def test_offline_opens_no_socket_while_a_directory_and_cached_lists_serve(box, site, tree):
    site.publish_all("tofu", "1.6.1", "1.9.1")
    box.tenv("mirror", tree, "tofu@latest").ok()

    def offline(*arguments, **env):
        return box.run(
            sys.executable, "-c", NO_SOCKETS, *arguments, env={"TENV_OFFLINE": "true"} | env
        )

    assert offline("tofu", "list-remote", TENV_OFFLINE="false").status == 99
    result = offline("tofu", "list-remote").ok()
    assert result.out == "1.6.1\n1.9.1\n" and "using the stale list" in result.err
    offline("tofu", "install", "1.6.1").fails("TENV_OFFLINE is set")
    offline("tofu", "install", TOFUENV_REMOTE=None, TENV_MIRROR=tree).ok()
    assert box.installed("tofu") == ["1.9.1"]


@linux_only
def test_the_real_tools_install_and_run_with_no_route_out(box, site, tree, far):
    versions = {"tofu": "1.9.1", "terraform": "1.5.7", "terragrunt": "1.0.6"}
    for tool, version in versions.items():
        site.publish(tool, version, real(tool, version).read_bytes())
    module = 'output "o" { value = 42 }'
    for machine in (box, far):
        machine.write(
            {
                "a/main.tf": module,
                "a/.opentofu-version": "1.9",
                "b/main.tf": module,
                "b/terragrunt.hcl": "",
            }
        )
        machine.write({"b/.tool-versions": "terraform 1.5.7\nterragrunt 1.0.6"})
    box.tenv("mirror", tree).ok()
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    assert far.run(*unshare, "cat", "/proc/net/route").ok().out.count("\n") <= 1

    def isolated(script):
        return far.run(*unshare, "sh", "-ec", script, env={"HTTP_PROXY": None, "HTTPS_PROXY": None})

    assets = list(tree.rglob(f"*{HERE}*"))
    for path in assets:
        with path.open("ab") as stream:
            stream.write(b"x")
    assert isolated(f"{TENV} sync").fails().err.count("but should be") == len(assets) == 3
    assert [far.installed(tool) for tool in versions] == [[], [], []]

    for path in assets:
        os.truncate(path, path.stat().st_size - 1)
    assert isolated(f"{TENV} sync").ok().err.count("verified: PGP signature") == 3
    script = "cd a; tofu apply -auto-approve >&2; tofu output o; cd ../b; terragrunt apply -auto-approve >&2; terragrunt output o"
    assert isolated(script).ok().out == "42\n42\n"
