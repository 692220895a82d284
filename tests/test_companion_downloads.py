"""The companions, as their vendors publish them."""

import pytest
from support.binaries import TITLES, posix_only, real, stand_in
from support.site import HERE, packed

from tenv.project import tflint
from tenv.remote import assets
from tenv.tools import find_tool
from tenv.version import Version
from tenv.world import World

NEWEST = {
    "tflint": "0.64.0",
    "terraform-docs": "0.24.0",
    "trivy": "0.70.0",
    "sops": "3.13.3",
    "conftest": "0.69.0",
}
PLATFORMS = [
    f"{system}_{arch}" for system in ("linux", "darwin", "windows") for arch in ("amd64", "arm64")
]
# For those platforms in turn; `-` where there is no build.
NAMES = {
    ("tflint", "0.64.0"): """tflint_linux_amd64.zip tflint_linux_arm64.zip
        tflint_darwin_amd64.zip tflint_darwin_arm64.zip tflint_windows_amd64.zip -""",
    ("terraform-docs", "0.24.0"): """
        terraform-docs-v0.24.0-linux-amd64.tar.gz terraform-docs-v0.24.0-linux-arm64.tar.gz
        terraform-docs-v0.24.0-darwin-amd64.tar.gz terraform-docs-v0.24.0-darwin-arm64.tar.gz
        terraform-docs-v0.24.0-windows-amd64.zip terraform-docs-v0.24.0-windows-arm64.zip""",
    ("terraform-docs", "0.10.1"): """terraform-docs-v0.10.1-linux-amd64 -
        terraform-docs-v0.10.1-darwin-amd64 - terraform-docs-v0.10.1-windows-amd64.exe -""",
    ("trivy", "0.70.0"): """trivy_0.70.0_Linux-64bit.tar.gz trivy_0.70.0_Linux-ARM64.tar.gz
        trivy_0.70.0_macOS-64bit.tar.gz trivy_0.70.0_macOS-ARM64.tar.gz
        trivy_0.70.0_windows-64bit.zip -""",
    ("sops", "3.13.3"): """sops-v3.13.3.linux.amd64 sops-v3.13.3.linux.arm64
        sops-v3.13.3.darwin.amd64 sops-v3.13.3.darwin.arm64
        sops-v3.13.3.amd64.exe sops-v3.13.3.arm64.exe""",
    ("sops", "3.9.4"): """sops-v3.9.4.linux.amd64 sops-v3.9.4.linux.arm64
        sops-v3.9.4.darwin.amd64 sops-v3.9.4.darwin.arm64 sops-v3.9.4.exe -""",
    ("sops", "3.7.1"): "sops-v3.7.1.linux - sops-v3.7.1.darwin - sops-v3.7.1.exe -",
    (
        "conftest",
        "0.69.0",
    ): """conftest_0.69.0_Linux_x86_64.tar.gz conftest_0.69.0_Linux_arm64.tar.gz
        conftest_0.69.0_Darwin_x86_64.tar.gz conftest_0.69.0_Darwin_arm64.tar.gz
        conftest_0.69.0_Windows_x86_64.zip conftest_0.69.0_Windows_arm64.zip""",
}


@pytest.mark.parametrize(("tool", "version"), NAMES)
def test_asset_names(tool, version):
    for platform, name in zip(PLATFORMS, NAMES[tool, version].split(), strict=True):
        target = assets.Platform.parse(platform)
        first = assets.assets_for(find_tool(tool), Version.release(version), target)[0]
        assert name in ("-", first.name)
        assert first.member == tool + (".exe" if target.system == "windows" else "")


def test_each_is_mirrored_and_installed_from_the_mirror(box, site):
    for tool, version in NEWEST.items():
        site.publish(tool, version)
    box.tenv("mirror", box.top / "mirror", *(f"{tool}@latest" for tool in NEWEST)).ok()
    env = dict.fromkeys(site.variables) | {"TENV_MIRROR": box.top / "mirror"}
    for tool, version in NEWEST.items():
        assert "(verified: SHA-256 only)" in box.tenv(tool, "install", "latest", env=env).ok().err
        assert box.binary(tool, version).read_bytes() == stand_in(tool, version)


def test_remote_yaml_names_a_companion_and_its_own_variables_mean_nothing(box, site):
    site.publish("terraform-docs", "0.24.0")
    box.write({"remote.yaml": f"terraform-docs:\n  url: {site.url}\n"}, box.root)
    env = {"TENV_TERRAFORM_DOCS_REMOTE": None, "TERRAFORM_DOCS_REMOTE": "http://127.0.0.1:9"}
    assert "0.24.0" in box.tenv("terraform-docs", "list-remote", env=env).ok().out


def test_a_download_that_differs_from_its_checksum_is_refused(box, site):
    release = site.publish("tflint", "0.64.0")
    release.asset.write_bytes(packed(release.asset.name, {"tflint": b"another"}))
    box.tenv("tflint", "install", "0.64.0").fails("the SHA-256 of", "nothing was kept")
    assert box.installed("tflint") == []


def test_old_releases_get_their_old_name_or_a_refusal(box, site):
    site.publish("terraform-docs", "0.10.1", kinds=[".exe" if "windows" in HERE else ""])
    box.tenv("terraform-docs", "install", "0.10.1").ok()
    site.publish("sops", "3.7.3").sums.unlink()
    box.tenv("sops", "install", "3.7.3").fails("published without checksums", "--skip-sha")


def test_a_malicious_release_is_never_installed(box, site):
    site.publish_all("trivy", "0.69.3", "0.69.4")
    box.tenv("trivy", "install", "0.69.4", "--skip-sha").fails("was a malicious release")
    box.tenv("trivy", "install", "0.69").ok()
    assert box.installed("trivy") == ["0.69.3"]


def test_link_does_not_take_terraform_docs_for_terraform(box):
    path = box.put_on_path("docs", stand_in("terraform-docs", "0.24.0"))
    box.tenv("tf", "link", path).fails(f"is {TITLES['terraform-docs']}, not Terraform")
    box.tenv("terraform-docs", "link", path).ok()


def test_tflint_s_configuration_is_found_in_its_order(bare):
    def required(named="", personal=True, **environ):
        world = World(bare.env | environ)
        return [
            str(r.constraint)
            for r in tflint.requirements(world, str(bare.project), named, personal).known
        ]

    hcl = 'plugin "a" {{ required_version = "9" }}\ntflint {{\n  required_version = "{}"\n}}'
    bare.write({".tflint.hcl": hcl.format("1")}, bare.home)
    assert (required(), required(personal=False)) == (["1"], [])
    bare.write({".tflint.json": '{"tflint": {"required_version": "2"}}'})
    assert required() == ["2"]
    bare.write({".tflint.hcl": hcl.format("3"), "a.hcl": hcl.format("4"), "b.hcl": ""})
    assert required() == ["3"]
    assert required(TFLINT_CONFIG_FILE="a.hcl") == ["4"]
    assert required("b.hcl", TFLINT_CONFIG_FILE="a.hcl") == []


def test_a_deleted_release_of_trivy_says_what_to_move_to(box, site):
    site.publish_all("trivy", "0.26.0", "0.69.2")
    advice = "its maker has deleted the releases '>= 0.27.0, <= 0.69.1'; move to 0.69.2 or later"
    for arguments in (["0.27.0"], ["0.69.1", "--skip-sha"], ["0.58"]):
        box.tenv("trivy", "install", *arguments).fails(advice)
    assert "deleted" not in box.tenv("trivy", "install", "0.69.9").fails("did you mean").err

    site.publish("tofu", "1.9.1")
    box.write({"tenv.toml": 'companions = ["trivy"]', ".trivy-version": "0.58.1"})
    box.write({".opentofu-version": "1.9.1", "main.tf": ""})
    for command in ("lock", "sync"):
        result = box.tenv(command)
        assert result.status == 1 and f"Trivy 0.58.1 is gone: {advice}" in result.err
    site.publish("trivy", "0.58.1")  # as in a mirror that kept it
    box.tenv("trivy", "install").ok()


@posix_only
def test_a_release_of_tflint_with_only_attestations_says_which_check_was_made(box, site):
    site.publish_all("tflint", "0.65.0", "0.66.0")
    assert "(verified: SHA-256 only)" in box.tenv("tflint", "install", "0.65.0").ok().err
    box.put_on_path("cosign", real("cosign"))
    box.env["TENV_COSIGN"] = "true"
    box.tenv("tflint", "install", "0.66.0").fails(
        "TFLint 0.66.0 has no cosign signature",
        "tenv does not check GitHub's attestations; pass --skip-signature",
    )
    assert box.installed("tflint") == ["0.65.0"]
    said = box.tenv("tflint", "install", "0.66.0", "--skip-signature").ok().err
    assert "was not fully verified" in said and "(verified: SHA-256 only)" in said
