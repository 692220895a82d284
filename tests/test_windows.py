"""The main job, which runs on every system, and what only Windows can get wrong."""

import json
import os
import signal
import stat
import subprocess
import sys
import threading

import pytest
from support.binaries import TITLES, python_program, windows_only
from support.box import requires

from tenv import files
from tenv.fleet.edits.pending import Edits
from tenv.project import tree
from tenv.resolve.inputs.unit_search import digest_of
from tenv.world import World

WAITS = "print('ready', flush=True); print(input())"
STATUS_CONTROL_C_EXIT = 0xC000013A


def running(box, *arguments, **options):
    process = box.start("tofu", *arguments, **options)
    assert process.stdout.readline().strip() == b"ready"
    return process


def publish(site, tool, *versions):
    """Stand-ins that exit with 2 under -detailed-exitcode, as for a plan with changes."""
    for version in versions:
        source = f"import sys; print('{TITLES[tool]} v{version}', *sys.argv[1:])\n"
        source += "sys.exit(2 * ('-detailed-exitcode' in sys.argv))"
        site.publish(tool, version, python_program(source))


def test_the_main_job_from_an_empty_home_to_an_upgrade(bare, site):
    publish(site, "tofu", "1.9.1", "1.9.2")
    publish(site, "terraform", "1.5.7")
    bare.write({"live/app/main.tf": requires(">= 1.6"), "live/old/main.tf": requires("< 1.6")})
    bare.write({"live/old/.terraform-version": "1.5.7\r\n"})
    bare.commit()
    app, old = {"cwd": "live/app"}, {"cwd": "live/old"}

    bare.tenv("setup").ok()
    assert "PGP signature" in bare.tenv("tofu", "install", "1.9.1").ok().err
    bare.tenv("tofu", "use", "1.9.1", "--working-dir", **app).ok()
    assert bare.read("live/app/.opentofu-version") == "1.9.1\n"
    assert bare.version_of("tofu", **app) == "OpenTofu v1.9.1 plan"

    bare.tenv("lock").ok()
    lock = bare.read("tenv.lock")
    assert '"live/app"' in lock and '"live/old"' in lock and "\r" not in lock
    bare.run("terraform", "plan", **old).refused("1.5.7", "not installed")
    bare.tenv("sync").ok()
    bare.tenv("check").ok()

    changes = bare.run("tofu", "plan", "-detailed-exitcode", **app)
    assert changes == (2, "OpenTofu v1.9.1 plan -detailed-exitcode\n", "")
    assert bare.version_of("tf", **app) == "OpenTofu v1.9.1 plan"
    chdir = "-chdir=" + os.path.join("live", "old")
    assert bare.version_of("tf", chdir, "plan") == "Terraform v1.5.7 -chdir=live/old plan"
    bare.run("tofu", "apply", **old).refused("Terraform is declared")

    assert bare.tenv("upgrade", **app).ok().out == "live/app: OpenTofu 1.9.1 -> 1.9.2\n"
    assert bare.read("live/app/.opentofu-version") == "1.9.2\n"
    bare.tenv("sync").ok()
    assert bare.version_of("tf", **app) == "OpenTofu v1.9.2 plan"
    assert bare.version_of("tf", **old) == "Terraform v1.5.7 plan"
    bare.tenv("check").ok()
    bare.tenv("verify").ok()


@windows_only
@pytest.mark.parametrize("captures", [False, True])
def test_a_status_of_32_bits_is_passed_on(box, captures):
    source = f"import os; os._exit({STATUS_CONTROL_C_EXIT - 2**32})"
    box.put("tofu", "1.9.1", content=python_program(source))
    env = {"TENV_GITHUB_OUTPUT": str(captures), "GITHUB_OUTPUT": box.top / "outputs"}
    assert box.run("tofu", "plan", env=env) == (STATUS_CONTROL_C_EXIT, "", "")


@windows_only
def test_quotes_and_backslashes_survive_the_handover(box, site):
    arguments = ['-var=a={"b": "c d"}', "C:\\a b\\", '\\"', "%PATH%", "^&|<>", "", "日本", "~"]
    source = f"import sys; print(sys.argv[2:] == {arguments!a}, input()); sys.exit(2)"
    site.publish("tofu", "1.6.1", python_program(source))
    box.write({".opentofu-version": "1.6.1"})
    env = {"TENV_AUTO_INSTALL": "true"}
    assert box.run("tofu", "plan", *arguments, env=env, stdin="yes\n")[:2] == (2, "True yes\n")


@windows_only
@pytest.mark.parametrize("captures", [False, True])
def test_ctrl_c_is_left_to_the_tool(box, captures):
    tool = """
import signal, sys, time
seen = []
signal.signal(signal.SIGINT, lambda *_: seen.append(1))
print("ready", flush=True)
for _ in range(2000):
    time.sleep(0 if seen else 0.01)
time.sleep(0.5)
print(len(seen))
sys.exit(3)
"""
    terminal = f"""
import ctypes, os, signal, subprocess, sys
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # a CI runner may have it ignored
signal.signal(signal.SIGINT, lambda *_: None)
shim = subprocess.Popen([sys.argv[1], "plan"], stdout=subprocess.PIPE)
shim.stdout.readline()
os.kill(0, {int(signal.CTRL_C_EVENT)})
print(int(shim.stdout.read()), shim.wait())
"""
    box.put("tofu", "1.9.1", content=python_program(tool))
    env = {"TENV_GITHUB_OUTPUT": str(captures), "GITHUB_OUTPUT": box.top / "outputs"}
    command = (sys.executable, "-c", terminal, box.root / "bin/tofu.exe")
    own_console = subprocess.CREATE_NO_WINDOW
    assert box.run(*command, env=env, creationflags=own_console) == (0, "1 3\n", "")


@windows_only
@pytest.mark.parametrize("kept", ["tofu", "terraform"])
def test_setup_replaces_or_removes_a_shim_that_is_running(box, kept):
    box.put("tofu", "1.9.1", content=python_program(WAITS))
    shim = box.root / "bin/tofu.exe"
    current = shim.read_bytes()
    shim.write_bytes(current.replace(b"cannot be run in DOS", b"cannot be RUN in DOS"))
    process = running(box, "plan")
    box.tenv("setup", "--only", kept).ok()
    assert shim.read_bytes() == current if kept == "tofu" else not shim.exists()
    assert box.finish(process, "done\n") == (0, "done\n", "")
    box.tenv("setup").ok()
    assert os.listdir(box.root / "bin") == [f"{kept}.exe"]


@windows_only
def test_a_file_is_replaced_once_its_reader_is_done(tmp_path):
    path = tmp_path / "version"
    path.write_bytes(b"old")
    threading.Timer(0.2, path.open("rb").close).start()
    files.replace(str(path), b"new")
    assert path.read_bytes() == b"new"


@windows_only
def test_an_edit_of_a_read_only_file_leaves_nothing_behind(box, site):
    """Windows refuses to replace such a file, and Wine does not."""
    site.publish_all("tofu", "1.9.1", "1.9.2")
    box.write({"main.tf": "", ".opentofu-version": "1.9.1\n"})
    (box.project / ".opentofu-version").chmod(stat.S_IREAD)
    for command in ("upgrade", "tofu use --working-dir 1.9.2"):
        if (result := box.tenv(*command.split())).status:
            result.fails("/.opentofu-version")
        assert box.read(".opentofu-version") == ("1.9.1\n" if result.status else "1.9.2\n")
        assert sorted(os.listdir(box.project)) == [".opentofu-version", "main.tf"]


@windows_only
def test_an_edit_deletes_a_read_only_file(tmp_path):
    (tmp_path / "pin").touch(stat.S_IREAD)
    edits = Edits(World(), str(tmp_path))
    edits.delete(str(tmp_path / "pin"))
    edits.apply()
    assert os.listdir(tmp_path) == []


@windows_only
def test_an_upgrade_s_copy_is_removed_with_its_read_only_files(box, site):
    """The stand-in leaves one, as git does when `init` clones a module."""
    engine = """
import os, pathlib, stat, sys
if sys.argv[1] == "init":
    os.makedirs(".terraform/modules", exist_ok=True)
    pathlib.Path(".terraform/modules/pack").touch(stat.S_IREAD)
sys.exit(2 * (sys.argv[1] == "plan" and os.path.exists("drifted")))
"""
    site.publish("tofu", "1.9.2", python_program(engine))
    box.write({"a/main.tf": "", "b/main.tf": "", "b/drifted": "", ".opentofu-version": "1.9.1\n"})
    box.commit()
    rows = box.tenv("upgrade", "--plan", "--json").json()
    assert {row["path"]: row["plan"] for row in rows} == {"a": "empty", "b": "changes"}
    assert not list((box.top / "tmp").glob("tenv-copy-*"))


@windows_only
def test_a_project_cannot_supply_gpg_or_git(box, site):
    site.publish("tofu", "1.6.1")
    marker = box.top / "ran"
    program = python_program(f"open({str(marker)!r}, 'w')")
    box.write({"gpg.exe": program, "git.exe": program, ".git/HEAD": "", "v.tf": requires("1.6.1")})
    box.tenv("tofu", "install", "1.6.1").ok()
    box.tenv("scan").ok()
    assert not marker.exists()


@windows_only
def test_the_gpg_of_git_bash_is_passed_over(box, site):
    site.publish("tofu", "1.6.1")
    box.put_on_path("gpg", python_program("raise SystemExit(2)"))
    box.write({"msys-2.0.dll": ""}, box.programs)
    assert "PGP signature" in box.tenv("tofu", "install", "1.6.1").ok().err


@windows_only
def test_the_working_directory_may_be_spelled_in_another_case(box):
    box.put("tofu", "1.6.1", "1.9.1")
    box.write({".opentofu-version": "1.6.1", "work/v.tf": requires(">= 1.9")}, box.home)
    work = str(box.home / "work")
    expected = box.run("tofu", "plan", cwd=work)
    assert box.run("tofu", "plan", cwd=work[0].swapcase() + work[1:]) == expected


@windows_only
def test_messages_are_utf_8(box):
    box.write({"é日本/.opentofu-version": "1.6.1"})
    box.run("tofu", "-chdir=é日本", "plan").refused("é日本/.opentofu-version")
    box.tenv("sync", "--frozen", cwd="é日本").fails("<project>/é日本 or above it")


@windows_only
def test_the_advice_to_use_pip_is_a_command_in_powershell(box):
    box.tenv("self", "uninstall", "--yes").fails("run `& '", "python' -m pip uninstall tenv-iac`")


@windows_only
def test_a_path_on_another_drive_stays_absolute():
    assert tree.relative("D:\\live\\app", "C:\\project") == "D:/live/app"


@windows_only
@pytest.mark.parametrize("drive", [str.upper, str.lower])
def test_the_dispatcher_decides_for_each_unit(box, drive):
    """The stand-in calls TG_TF_PATH in each unit's cache, as Terragrunt does."""
    project = drive(str(box.project)[0]) + str(box.project)[1:]
    caches = []
    for unit, tool, version in (("a", "terraform", "1.5.7"), ("b", "tofu", "1.9.1")):
        box.put(tool, version)
        pin = ".opentofu-version" if tool == "tofu" else ".terraform-version"
        box.write({f"{unit}/terragrunt.hcl": "", f"{unit}/{pin}": version})
        digest = digest_of(os.path.join(project, unit).replace(os.sep, "/"))
        caches.append(str(box.top / "cache" / digest / digest_of("source")))
        os.makedirs(caches[-1])
    source = f"""
import os, subprocess
for cache in {json.dumps(caches)}:
    subprocess.run([os.environ["TG_TF_PATH"], "apply"], cwd=cache, check=True)
"""
    box.put("terragrunt", "1.0.6", content=python_program(source))
    box.write({".terragrunt-version": "1.0.6"})
    assert box.run("terragrunt", "run", "--all", "apply", cwd=project) == (
        0,
        "Terraform v1.5.7\napply\nOpenTofu v1.9.1\napply\n",
        "",
    )
