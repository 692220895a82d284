"""install.sh, the bundle, `tenv self`, wheels and locks. These install from the package index."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support.binaries import linux_only, posix_only, real, system_program
from support.box import SCRIPTS, requires
from support.bundles import quick_bundle

pytestmark = posix_only

CHECKOUT = Path(__file__).parents[1]
FIRST_RELEASE, SECOND_RELEASE = "103a9a1", "f1f2b88"
PYPROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
LOCKED_FROM = {
    "core": PYPROJECT["project"]["dependencies"],
    "state": PYPROJECT["project"]["dependencies"]
    + PYPROJECT["project"]["optional-dependencies"]["state"],
    "build": PYPROJECT["build-system"]["requires"],
}
# uv's name for each platform, then Python's for its system and machine.
PLATFORMS = {
    "x86_64-manylinux_2_28": ("linux", "x86_64"),
    "aarch64-manylinux_2_28": ("linux", "aarch64"),
    "x86_64-apple-darwin": ("darwin", "x86_64"),
    "aarch64-apple-darwin": ("darwin", "arm64"),
    "x86_64-pc-windows-msvc": ("win32", "AMD64"),
    "aarch64-pc-windows-msvc": ("win32", "ARM64"),
}


def uv_on_path(box):
    box.put_on_path("uv", SCRIPTS / "uv")


def build_wheel(box, clone, **env):
    directory = box.top / "dist"
    box.run(SCRIPTS / "hatchling", "build", "-t", "wheel", "-d", directory, cwd=clone, env=env).ok()
    return next(directory.glob("*.whl"))


def unpacked(box, commit):
    release = box.top / "release"
    archive = ["git", "-C", CHECKOUT, "archive", "-o", f"{release}.tar", commit]
    if subprocess.run(archive, capture_output=True, check=False).returncode:
        pytest.skip(f"this checkout lacks the commit {commit}")
    shutil.unpack_archive(f"{release}.tar", release)
    return release


def lock_entries(name):
    return (CHECKOUT / f"requirements/{name}.txt").read_text().replace("\\\n", "").splitlines()


def applying(requirements, markers=None):
    parsed = [Requirement(text.partition("--hash")[0]) for text in requirements]
    return [each for each in parsed if not each.marker or each.marker.evaluate(markers)]


def locked_versions(name, markers=None):
    return {
        each.name: str(each.specifier).removeprefix("==")
        for each in applying(lock_entries(name), markers)
    }


def installed_versions(root):
    newest = max((root / "environments").iterdir())
    names = (path.stem.split("-") for path in newest.glob("lib/*/site-packages/*.dist-info"))
    return {canonicalize_name(name): version for name, version in names}


def has_extra(root):
    installed = installed_versions(root).keys()
    assert locked_versions("core").keys() <= installed
    extra = locked_versions("state").keys() - locked_versions("core").keys()
    assert extra <= installed or not extra & installed
    return extra <= installed


def files_under(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", LOCKED_FROM)
def test_the_locks_have_hashes_and_agree_with_pyproject(name):
    """If this fails, run scripts/requirements."""
    for entry in lock_entries(name):
        assert re.fullmatch(r"[\w-]+==[\w.]+( ; [^/]+)?( +--hash=sha256:[0-9a-f]{64})+", entry)
    for system, machine in PLATFORMS.values():
        markers = {"sys_platform": system, "platform_machine": machine}
        locked = locked_versions(name, markers)
        for wanted in applying(LOCKED_FROM[name], markers):
            assert locked[canonicalize_name(wanted.name)] in wanted.specifier
        assert locked_versions("core", markers).items() <= locked_versions("state", markers).items()


@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_locks_are_whole_and_need_only_wheels(online, platform):
    is_windows_on_arm = PLATFORMS[platform] == ("win32", "ARM64")
    command = [SCRIPTS / "uv", "pip", "install", "--dry-run", "--target", online.top / "target"]
    command += ["--python", sys.executable, "--python-platform", platform, "--require-hashes"]
    command += ["--only-binary", ":all:"]
    # There, PyYAML has no wheel before 3.12.
    pythons = ("3.12", "3.15") if is_windows_on_arm else ("3.11", "3.15")
    for python in pythons:
        for name in ("core", "state"):
            locks = [f"--requirement={CHECKOUT}/requirements/{n}.txt" for n in (name, "build")]
            online.run(*command, "--python-version", python, *locks).ok()


@linux_only
@pytest.mark.parametrize(
    ("host", "platform"), [("arm64", "aarch64-apple-darwin"), ("x86_64", "x86_64-apple-darwin")]
)
def test_uv_takes_a_wheel_that_was_built_on_a_later_macos(bare, host, platform):
    wheel = build_wheel(bare, CHECKOUT, _PYTHON_HOST_PLATFORM=f"macosx-15.4-{host}")
    assert "macosx" in wheel.name
    options = ("--python", sys.executable, "--python-platform", platform, "--offline", "--no-deps")
    bare.run(SCRIPTS / "uv", "pip", "install", "--target", "target", *options, wheel).ok()


@pytest.mark.parametrize(
    ("source", "installer"), [("checkout", "venv"), ("wheel", "uv"), ("git", "uv")]
)
def test_one_command_gives_working_real_engines(online, site, clone, source, installer):
    box = online
    for tool, version in (("tofu", "1.9.1"), ("terraform", "1.9.8")):
        site.publish(tool, version, real(tool, version).read_bytes())
    options = {"checkout": [], "git": ["--from", f"git+{clone.as_uri()}"]}.get(source)
    if source == "wheel":
        options = ["--from", build_wheel(box, clone)]
    if installer == "uv":
        uv_on_path(box)
    box.write({"click.py": "1/0"})
    box.env |= {"PYTHONPATH": box.project, "PYTHONHOME": "/nowhere"}

    out = box.run(clone / "install.sh", *options, "tofu", "1.9.1").ok().out
    assert out.startswith('export PATH=~/.tenv/bin:"$PATH"\nOpenTofu v1.9.1\n')
    assert not list(box.home.glob(".*rc")) + list(box.home.glob(".*profile"))
    assert locked_versions("state").items() <= installed_versions(box.root).items()
    shutil.rmtree(clone)
    box.run(box.root / "bin/tenv", "tf", "install", "1.9.8").ok()
    for tool in ("tofu", "terraform"):
        box.write({f"{tool}/main.tf": requires("~> 1.9.0") + 'output "o" { value = 42 }'})
        box.run(tool, "init", cwd=tool).ok()
        box.run(tool, "apply", "-auto-approve", cwd=tool).ok()
        assert json.loads(box.run(tool, "output", "-json", cwd=tool).ok().out)["o"]["value"] == 42


def test_installing_updating_repairing_and_uninstalling(online, site, clone):
    box, root = online, online.home / "a b's"
    tenv, profile = root / "bin/tenv", box.home / ".profile"
    uv_on_path(box)
    site.publish("tofu", "1.6.1")
    profile.write_text("umask 022")
    box.env["SHELL"] = "/bin/sh"

    def install(*arguments, **env):
        return box.run(clone / "install.sh", *arguments, env={"TENV_ROOT": root, **env})

    install("--with", "state", "--modify-profile", "tofu").ok()
    install("pulumi").fails("is not one of", status=2)
    in_new_shell = ("sh", "-c", ". ~/.profile; tofu; tenv tofu list; tenv doctor")
    assert "native launcher" in box.run(*in_new_shell).ok().out

    # An update that fails changes nothing.
    before = files_under(root / "bin") | files_under(root / "libexec")
    box.run(tenv, "self", "update", "--from", "gone.whl").fails("there is no <project>/gone.whl")
    (clone / "tenv/__init__.py").write_text('__version__ = "7.0.0"\n')
    locks = files_under(clone / "requirements")
    for name in ("core", "state"):
        lock = clone / f"requirements/{name}.txt"
        lock.write_text(re.sub("sha256:[0-9a-f]{8}", "sha256:00000000", lock.read_text()))
    failed = box.run(tenv, "self", "update").fails("Hash mismatch", "nothing was changed")
    assert "--without" not in failed.err  # which would not help
    assert files_under(root / "bin") | files_under(root / "libexec") == before
    assert len(os.listdir(root / "environments")) == 1

    box.write(locks)
    assert box.run(tenv, "self", "update").ok().err.endswith("tenv: installed tenv v7.0.0\n")
    assert locked_versions("state").items() <= installed_versions(root).items()

    (max((root / "environments").iterdir()) / "bin/python").unlink()
    box.run(tenv, "version").refused("is gone; run tenv's install.sh again")
    install("--modify-profile", "--without", "state", CC="none").ok()
    out = box.run(*in_new_shell).ok().out
    assert out.startswith("OpenTofu v1.6.1\n* 1.6.1 (used") and "slower Python launcher" in out
    assert profile.read_text().count("export PATH") == 1
    assert len(os.listdir(root / "environments")) == 2 and not has_extra(root)

    later = "# tenv\nexport TENV_QUIET=1\n"
    profile.write_text(profile.read_text() + later)
    box.write({"bin/mine": "", "environments/mine/file": "", "remote.yaml": ""}, root)
    box.run(tenv, "self", "uninstall", "--yes", "-r", "other").fails("the root in use is")
    box.run(tenv, "self", "uninstall", stdin="n\n").fails("[y/N]", "nothing was removed")
    box.run(tenv, "self", "uninstall", stdin="y\n").ok()
    assert profile.read_text() == "umask 022\n" + later
    left = {path.relative_to(root) for path in files_under(root)}
    assert {str(path) for path in left if path.parts[0] not in ("OpenTofu", ".locks")} == {
        "bin/mine",
        "environments/mine/file",
        "remote.yaml",
    }
    assert Path("OpenTofu/1.6.1/tofu") in left


def test_where_the_extra_cannot_be_had_the_advice_works_and_is_remembered(online, clone):
    box, tenv = online, online.root / "bin/tenv"
    uv_on_path(box)
    lock = clone / "requirements/state.txt"
    whole = lock.read_text()
    lock.write_text(re.sub(r"botocore==\S+", "botocore==0.0.0", whole))
    failed = box.run(clone / "install.sh").fails("botocore", "nothing was changed")
    assert os.listdir(box.root) == []
    box.run(clone / "install.sh", *failed.err.split("`")[-2].split()).ok()
    box.run(tenv, "self", "update").ok()
    assert not has_extra(box.root)

    box.run(tenv, "self", "update", "--with", "state").fails("Pass `--without state`")
    lock.write_text(whole)
    box.run(clone / "install.sh").ok()
    assert not has_extra(box.root)
    box.run(tenv, "self", "update", "--with", "state").ok()
    assert has_extra(box.root)
    box.run(tenv, "self", "update", "--without", "state").ok()
    assert not has_extra(box.root)


def test_the_extra_reaches_what_the_second_release_installed_without_it(online, clone):
    box, tenv, release = online, online.root / "bin/tenv", unpacked(online, SECOND_RELEASE)
    uv_on_path(box)
    box.run(release / "install.sh").ok()
    [released] = (box.root / "environments").iterdir()
    assert "botocore" not in installed_versions(box.root)
    box.write({"environments/2024-01/terraform.tfstate": ""}, box.root)
    update = box.run(tenv, "self", "update", "--from", quick_bundle(box.top))
    update.fails("would delete", "2024-01; move it away")
    (box.root / "environments/2024-01").rename(box.root / "2024-01")
    # The first update runs the release's script, and the second reads the record that it wrote.
    for options in (["--from", clone], []):
        box.run(tenv, "self", "update", *options).ok()
        assert has_extra(box.root)
    assert not released.exists() and not list(box.root.glob("**/*.kept*"))
    # That release's `setup` would overwrite it.
    tenv.write_text("#!/bin/sh\necho mine")
    back = box.run(clone / "install.sh", "--from", release, "--without", "state").ok()
    [kept] = box.root.glob("bin/tenv.kept-*")
    assert f"kept as {kept.name}" in back.err and box.run(kept).out == "mine\n"
    assert box.run(tenv, "version").out == "tenv version v0.2.0\n"
    assert "botocore" not in installed_versions(box.root)


def test_what_the_first_release_installed_is_known_for_ours(online):
    box, release = online, unpacked(online, FIRST_RELEASE)
    uv_on_path(box)
    box.run(release / "install.sh").ok()
    [released] = (box.root / "environments").iterdir()
    bundle = quick_bundle(box.top)
    for is_previous in (True, False):
        assert box.run(CHECKOUT / "install.sh", "--quiet", "--from", bundle) == (0, "", "")
        assert released.exists() == is_previous


@pytest.mark.parametrize("installer", ["pip", "uv tool"])
def test_self_names_the_command_of_another_installer(online, clone, installer):
    box = online
    uv_on_path(box)
    if installer == "pip":  # the tenv under test, which must stay
        box.tenv("self", "update").fails(f"-m pip install --force-reinstall {CHECKOUT.as_uri()}`")
        box.tenv("self", "uninstall", "--yes").fails("-m pip uninstall tenv-iac`")
        return
    box.run("uv", "tool", "install", "--python", sys.executable, clone).ok()
    tenv = box.home / ".local/bin/tenv"

    def follow_advice(*arguments):
        advice = box.run(tenv, "self", *arguments).fails("installed by uv tool").err
        box.run(*shlex.split(advice.split("`")[1])).ok()

    (clone / "tenv/__init__.py").write_text('__version__ = "7.0.0"\n')
    follow_advice("update")
    assert box.run(tenv, "version").out == "tenv version v7.0.0\n"
    follow_advice("update", "--with", "state")
    assert list(box.home.glob(".local/share/uv/tools/tenv-iac/lib/*/site-packages/botocore"))
    follow_advice("uninstall")
    assert not tenv.exists()


def test_with_no_python_it_names_the_command_that_gets_one(bare):
    for name in ("date", "dirname", "grep", "mkdir", "rm", "rmdir", "sed", "uname"):
        bare.put_on_path(name, Path(shutil.which(name)))
    bare.put_on_path("apt-get", "#!/bin/sh\n")
    command = "brew install python" if sys.platform == "darwin" else "apt-get install python3-venv"
    result = bare.run(CHECKOUT / "install.sh", env={"PATH": bare.programs})
    result.fails("no Python 3.11 or later", command)


def test_a_bundle_for_another_system_or_cut_short_changes_nothing(bare, vendors):
    files = {"platform": "Plan 9 on mips", "bin/python": os.urandom(50_000)}
    bare.write(files, bare.top / "tenv-bundle")
    bare.run("tar", "-czf", "whole.tgz", "-C", bare.top, "tenv-bundle").ok()
    data = (bare.project / "whole.tgz").read_bytes()
    bare.write({"part.tgz": data[:30_000]})
    vendors.put("o/tenv/tenv-bundle-plan9.tar.gz", data)
    url = "https://github.com/o/tenv/tenv-bundle-plan9.tar.gz"
    bare.run(CHECKOUT / "install.sh", "--from", url).fails("this bundle is for Plan 9 on mips")
    result = bare.run(CHECKOUT / "install.sh", "--from", "part.tgz")
    assert result.status == 1 and result.err.endswith("nothing was changed\n")
    assert os.listdir(bare.root) == []


@linux_only
def test_the_bundle_works_where_there_is_no_python(bare, vendors):
    box = bare
    system_program("micromamba")
    built = subprocess.check_output([CHECKOUT / "scripts/bundle", box.top], text=True)
    bundle = Path(built.strip())
    assert bundle.stat().st_size <= 60_000_000
    vendors.publish("tofu", "1.9.1", real("tofu", "1.9.1").read_bytes())
    box.write({"main.tf": 'resource "terraform_data" "x" {}'})

    # The new root has a few programs, and the test's authority as the system's only one.
    image = box.top / "image"
    programs = [
        "sh",
        "env",
        "tar",
        "gzip",
        "cat",
        "date",
        "dirname",
        "grep",
        "head",
        "mkdir",
        "rm",
        "rmdir",
        "sed",
        "uname",
    ]
    for program in map(shutil.which, programs):
        libraries = re.findall(r"/\S+", subprocess.check_output(["ldd", program], text=True))
        box.write({path[1:]: Path(path).read_bytes() for path in libraries}, image)
        box.write({f"usr/bin/{Path(program).name}": Path(program).read_bytes()}, image)
        for name in ("libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1", "libutil.so.1"):
            path = Path(next(each for each in libraries if "/libc.so" in each)).with_name(name)
            box.write({str(path)[1:]: path.read_bytes()}, image)
    box.write({"etc/ssl/certs/ca-certificates.crt": (box.top / "ca.pem").read_bytes()}, image)
    box.write({"install.sh": (CHECKOUT / "install.sh").read_bytes(), "dev/null": ""}, image)
    (image / "bin").symlink_to("usr/bin")
    box.run("chmod", "-R", "a+x", image).ok()
    del box.env["SSL_CERT_FILE"]

    def inside(script):
        enter = """
            mkdir -p "$1/proc" "$1$2" && mount --rbind /proc "$1/proc" && mount --bind "$2" "$1$2"
            mount --bind /dev/null "$1/dev/null"
            exec unshare --root "$1" --wd "$PWD" /bin/sh -ec "$3"
        """
        return box.run("unshare", "-rm", "sh", "-ec", enter, "sh", image, box.top, script).ok()

    assert "OpenTofu v1.9.1" in inside(f"/install.sh --from {bundle} --with state tofu 1.9.1").out
    assert "native launcher" in inside("tenv doctor; tofu apply -auto-approve").out
    assert '"1.9.1"' in box.read("terraform.tfstate")
    imports = "import botocore.session, jwt, questionary, rich.progress, tenv.backends.azurerm, tenv.backends.gcs, yaml"
    client = "botocore.session.Session().create_client('s3', endpoint_url='http://127.0.0.1:9', aws_access_key_id='a', aws_secret_access_key='b')"
    inside(
        f'AWS_EC2_METADATA_DISABLED=true ~/.tenv/environments/*/bin/python -I -c "{imports}; {client}"'
    )
    inside("tenv self update --with state; grep with=state ~/.tenv/libexec/installed.conf")
    inside("tenv self uninstall --yes --remove-store")
    assert not box.root.exists()


def test_the_hook_under_the_real_pre_commit(online, clone):
    box = online
    revision = subprocess.check_output(["git", "-C", clone, "rev-parse", "HEAD"], text=True).strip()
    hooks = {"repos": [{"repo": str(clone), "rev": revision, "hooks": [{"id": "tenv-check"}]}]}
    box.write(
        {
            ".pre-commit-config.yaml": json.dumps(hooks),
            "main.tf": requires(">= 1.9"),
            ".terraform-version": "1.5.7",
        }
    )
    box.commit()
    command = (sys.executable, "-m", "pre_commit", "run", "--all-files")
    result = box.run(*command)
    assert result.status == 1 and ".terraform-version:1: Terraform 1.5.7, pinned by" in result.out
    box.write({".terraform-version": "1.9.8"})
    assert "Passed" in box.run(*command).ok().out


def test_the_demo_runs_and_says_that_its_tools_are_stand_ins():
    out = subprocess.check_output(
        [sys.executable, "-m", "support.demo"], cwd=CHECKOUT / "tests", text=True
    )
    assert "STAND-INS" in out and "`tofu apply` is refused" in out
