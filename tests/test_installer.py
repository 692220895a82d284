"""install.sh and `tenv self` among others' files, side by side, and killed."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest
from support.binaries import posix_only
from support.box import wait_until, write_program
from support.bundles import quick_bundle

import tenv

pytestmark = posix_only

INSTALL = Path(__file__).parents[1] / "install.sh"
PACKAGE = "lib/python3.11/site-packages/tenv_iac-0.2.0.dist-info/METADATA"
UNFINISHED = ".tenv-unfinished"
OTHERS = {
    "environments/2024-01/terraform.tfstate": "state",
    "environments/20240101120000-1/terraform.tfstate": "with a name like ours",
    "environments/20240101120000-2": "a file",
    f"environments/20240101120000-3.copy/{PACKAGE}": "a copy of ours",
    "bin/mine": "",
    "libexec/mine": "",
    "libexec/no-python/mine": "text",
    ".locks/mine.lock": "",
    ".staging/site@2024/index.html": "",
    "engine": "a program",
    "Terraform/1.0.0/main.tf": "",
    "Terraform/1.0.0/README.md": "",
    "Terraform/1.1.0": "a file",
    "Terraform/version/notes": "",
}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return quick_bundle(tmp_path_factory.mktemp("bundle"))


@pytest.fixture
def install(bare, bundle):
    return lambda *flags, **options: bare.start(INSTALL, "--from", bundle, *flags, **options)


def tenv_of(box, *arguments, **options):
    return box.run(box.root / "bin/tenv", *arguments, **options)


def environments(box):
    return set((box.root / "environments").iterdir())


def texts_under(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_text() for path in paths}


def stalled(box, bundle):
    """An install that has unpacked, and goes on when a line comes on its stdin."""
    script = f'#!/bin/sh\n{shutil.which("tar")} "$@" || exit\n'
    script += '[ "$1" != -xzf ] || { echo unpacked >&2; read -r _ <&8; }\n'
    slow = write_program(box.top / "slow/tar", script).parent
    wrapper = ("-c", 'exec "$@" 8<&0', "sh", INSTALL, "--quiet", "--from", bundle)
    env = {"PATH": f"{slow}:{box.env['PATH']}"}
    process = box.start("sh", *wrapper, env=env, start_new_session=True)
    assert process.stderr.readline() == b"unpacked\n"
    return process


def assert_works(box):
    box.put("tofu", "1.9.1")
    assert box.version_of("tofu") == "OpenTofu v1.9.1"
    tenv_of(box, "doctor").ok()


def test_others_files_outlive_installing_updating_and_uninstalling(bare, install):
    in_the_way = ("bin/tenv", "libexec/tf", "libexec/launcher.conf", "libexec/installed.conf")
    bare.write(OTHERS | dict.fromkeys((*in_the_way, "bin/tenv.kept"), "mine"), bare.root)
    bare.write({f"elsewhere/{PACKAGE}": "", f"old/{PACKAGE}": ""})
    link, old = (bare.root / f"environments/20240101120000-{number}" for number in (4, 5))
    link.symlink_to(bare.project / "elsewhere")
    (bare.project / "old").rename(old)

    said = bare.finish(install("--quiet")).ok().err.splitlines()
    assert len(said) == len(in_the_way) and not old.exists()
    assert (
        "tenv: warning: ~/.tenv/bin/tenv was not tenv's own, so it is kept as tenv.kept-2" in said
    )
    assert_works(bare)
    assert tenv_of(bare, "self", "update", "--quiet") == (0, "", "")
    said = "tenv: removed tenv, its shims and every installed version; the rest of ~/.tenv stays\n"
    assert tenv_of(bare, "self", "uninstall", "--yes", "--remove-store") == (0, "", said)
    assert texts_under(bare.project) == {f"elsewhere/{PACKAGE}": ""}
    link.unlink()
    kept = ("bin/tenv.kept-2", *(f"{name}.kept" for name in in_the_way))
    assert texts_under(bare.root) == OTHERS | dict.fromkeys(kept, "mine")


@pytest.mark.parametrize("spelling", ["{home}/.tenv//", "~/.tenv/"])
def test_a_root_that_ends_in_a_slash(bare, install, spelling):
    bare.env |= {"TENV_ROOT": spelling.format(home=bare.home), "SHELL": "/bin/sh"}
    other = '\n# tenv\nexport PATH=/opt/tenv/bin:"$PATH"\n'
    as_released = f'\n# tenv\nexport PATH={bare.root}//bin:"$PATH"\n'
    bare.write({".profile": other + as_released}, bare.home)
    assert bare.finish(install("--modify-profile")).ok().out == 'export PATH=~/.tenv/bin:"$PATH"\n'
    tenv_of(bare, "self", "uninstall", "--yes").ok()
    assert not bare.root.exists() and (bare.home / ".profile").read_text() == other


def test_an_install_is_left_alone_by_those_that_overtake_it(bare, bundle, install):
    slow = stalled(bare, bundle)
    [first] = environments(bare)
    for process in [install() for _ in range(3)]:
        bare.finish(process).ok()
    assert len(environments(bare)) == 3
    assert bare.finish(slow, "\n") == (0, "", "")
    assert len(environments(bare)) == 2
    assert f"python={first}/" in (bare.root / "libexec/launcher.conf").read_text()
    assert_works(bare)


def test_installs_with_one_time_and_process_id_do_not_share_a_directory(bare, bundle):
    bare.put_on_path("date", "#!/bin/sh\necho 20240101120000")
    taken = 'mkdir -p ~/.tenv/environments/20240101120000-$$/theirs; exec "$@"'
    bare.run("sh", "-c", taken, "sh", INSTALL, "--from", bundle).ok()
    theirs, _ = sorted(environments(bare))
    assert os.listdir(theirs) == ["theirs"]


def test_updates_at_once_and_an_uninstall_that_overtakes_an_install(bare, bundle, install):
    bare.finish(install()).ok()
    for process in [bare.start(bare.root / "bin/tenv", "self", "update") for _ in range(2)]:
        assert bare.finish(process).ok().err.endswith(f"installed tenv v{tenv.__version__}\n")
    assert_works(bare)
    slow = stalled(bare, bundle)
    tenv_of(bare, "self", "uninstall", "--yes").ok()
    assert bare.finish(slow, "\n").status == 1
    assert not (bare.root / "bin").exists() and not (bare.root / "environments").exists()


def test_killed_installs_block_nothing_and_are_cleared_a_day_later(bare, bundle, install):
    def kill(process):
        os.killpg(process.pid, signal.SIGKILL)
        bare.finish(process)

    kill(stalled(bare, bundle))
    [debris] = environments(bare)
    process = install(start_new_session=True)
    wait_until((bare.root / "libexec/launcher.conf").exists)  # it has the lock, and writes shims
    kill(process)
    bare.finish(install()).ok()
    assert_works(bare)
    assert len(environments(bare)) == 3

    for mark in bare.root.glob(f"environments/*/{UNFINISHED}"):
        mark.write_text(f"{int(time.time()) - 25 * 3600}\n")
    shutil.rmtree(debris / "lib")  # as if it had not come that far
    assert bare.finish(install()).ok().err == "install.sh: installing tenv into ~/.tenv\n"
    assert len(environments(bare)) == 2 and not debris.exists()


def test_a_failed_update_says_why_once(bare, install):
    bare.put_on_path("tf", "#!/bin/sh\n")
    assert f"hides {bare.programs}/tf;" in bare.finish(install("--quiet")).ok().err
    said = "install.sh: there is no <project>/gone; name another source with --from\n"
    assert tenv_of(bare, "self", "update", "-q", "--from", "gone") == (1, "", said)
