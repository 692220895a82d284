"""The native launcher's saved decisions: never stale, private, and harmless when damaged."""

import json
import os
import random
import shutil
import stat
from datetime import UTC, datetime
from pathlib import Path

import pytest
from support.binaries import linux_only, system_program
from support.box import requires, settle
from support.changes import Changes
from support.starts import watch_starts
from support.states import state

from tenv.shim import saved, setup
from tenv.world import World

pytestmark = pytest.mark.skipif(not setup.native_launcher(), reason="no native launcher was built")

SOURCES = sorted(Path(__file__).parents[1].glob("shims/native/*.c"))


@pytest.fixture(autouse=True)
def _counting_python(box):
    box.starts = watch_starts(box)


def is_fast(box, *arguments, **options):
    box.starts()
    box.last = box.run(*arguments, **options)
    return not box.starts()


def warm(box, *arguments, **options):
    settle()
    assert not is_fast(box, *arguments, **options)
    assert is_fast(box, *arguments, **options)


def decisions(box):
    return list(box.home.glob(".cache/tenv/decisions/*"))


@pytest.fixture
def pinned(box):
    box.put("tofu", "1.6.1", "1.6.2")
    box.write({".opentofu-version": "1.6", "v.tf": requires("<= 1.6.1")})
    warm(box, "tofu", "plan")
    decisions(box)[1].unlink()  # the same file is in the shared slot and in the call's own
    return box


def test_state_plans_and_other_arguments_keep_the_fast_path(pinned):
    pinned.write(
        {"terraform.tfstate": "{}", "tfplan": "", ".terraform/x": "", ".terraform.lock.hcl": ""}
    )
    assert is_fast(pinned, "tofu", "plan", "-out=x", env={"UNRELATED": "1"})
    assert pinned.last == (0, "OpenTofu v1.6.1\nplan\n-out=x\n", "")


def test_an_edit_that_keeps_size_and_modification_time_is_seen(pinned):
    path = pinned.project / "v.tf"
    before = path.stat()
    path.write_text(requires("<= 1.6.2"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert pinned.version_of("tofu") == "OpenTofu v1.6.2"


def test_a_file_changed_within_the_clock_s_tick_is_not_trusted(box):
    world = World({})
    box.write({"pin": "1.6.1"})
    world.read(str(box.project / "pin"))
    settle()
    later = World({})
    later.read(str(box.project / "pin"))
    assert (world.repeatable, later.repeatable) == (False, True)


def test_the_last_use_is_noted_and_tenv_s_own_files_are_in_the_record(pinned):
    path = pinned.binary("tofu", "1.6.1").parent / "last-use.txt"
    today = path.read_text()
    path.write_text("2020-01-01")
    assert is_fast(pinned, "tofu", "plan") and path.read_text() == today
    assert b"tenv/__init__.py\0" in decisions(pinned)[0].read_bytes()
    assert not is_fast(pinned, "tofu", "plan", env={"TZ": "UTC+12"})


def test_calls_under_terragrunt_are_fast_too_with_their_notices(box):
    box.put("tofu", "1.6.1")
    box.put("terragrunt", "1.0.6", content='#!/bin/sh\nexec "$TG_TF_PATH" "$@"\n')
    box.write({"terragrunt.hcl": 'terraform_binary = "tofu"\nterraform_version_constraint = f()'})
    warm(box, "terragrunt", "plan")
    assert box.last.out == "OpenTofu v1.6.1\nplan\n" and "could not be evaluated" in box.last.err


def test_saved_decisions_are_private_and_hold_no_secrets(box):
    box.put("tofu", "1.6.1")
    box.put("terragrunt", "1.0.6")
    box.write({"tenv.toml": 'engine = "tofu"\nci_only = ["import"]'})
    box.write(
        {
            "unit/terragrunt.hcl": 'terraform_version_constraint = get_env("TOKEN") == "" ? "> 0" : "> 1"'
        }
    )
    env = dict.fromkeys(
        ["TOKEN", "TF_VAR_password", "TENV_GITHUB_TOKEN", "JENKINS_URL", "TF_CLI_ARGS"], "s3cret"
    )
    settle()
    for line in ("tofu apply -var s3cret", "tofu -var=s3cret plan", "tofu -var s3cret plan", "tofu state rm s3cret",
                 "tofu workspace s3cret", "tofu import s3cret", "terragrunt plan --token s3cret", "terragrunt s3cret",
                 "terragrunt run --filter=s3cret -- plan", "tofu -chdir=unit plan"):  # fmt: skip
        box.run(*line.split(), env=env).ok()
    assert len(decisions(box)) >= 4
    for path in decisions(box):
        assert b"s3cret" not in path.read_bytes()
        assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]
        assert int(path.name, 16) < 4096


def test_added_arguments_keep_the_fast_path_until_they_matter(box):
    box.put("tofu", "1.6.1", "1.6.2")
    box.write({"other.tfstate": state("1.6.1", "tofu")})
    warm(box, "tofu", "plan", env={"TF_CLI_ARGS": "-no-color"})
    assert box.last.out.startswith("OpenTofu v1.6.2")
    env = {"TF_CLI_ARGS": "-no-color -state=other.tfstate"}
    assert box.version_of("tofu", env=env) == "OpenTofu v1.6.1"


def test_a_state_written_again_keeps_the_fast_path_until_its_bytes_change(box):
    box.put("tofu", "1.6.1", "1.6.2")
    box.write({"terraform.tfstate": state("1.6.1", "tofu")})
    warm(box, "tofu", "apply")
    box.write({"terraform.tfstate": state("1.6.1", "tofu")})
    assert is_fast(box, "tofu", "apply") and box.last.out.startswith("OpenTofu v1.6.1")
    box.write({"terraform.tfstate": state("1.6.2", "tofu")})
    assert box.version_of("tofu", "apply") == "OpenTofu v1.6.2"


def test_a_decision_made_past_an_unreadable_file_is_not_saved(box):
    box.put("tofu", "1.6.1")
    box.write({".terraform-version": "1.5.7"})
    (box.project / ".opentofu-version").symlink_to("gone")
    settle()
    box.run("tofu", "plan", env={"TOFUENV_TOFU_VERSION": "1.6.1"}).ok()
    (box.project / ".opentofu-version").unlink()
    box.run("tofu", "plan", env={"TOFUENV_TOFU_VERSION": "1.6.1"}).refused("Terraform is declared")


def test_the_launcher_logs_the_line_that_python_would(box):
    box.put("tofu", "1.6.1")
    box.write({'100% "é"/.opentofu-version': "1.6.1"})
    options = {"cwd": '100% "é"', "env": {"TENV_AUDIT_LOG": "../log", "TZ": "UTC-9"}}
    warm(box, "tofu", "state", "list", **options)
    for process in [box.start("tofu", "state", "list", **options) for _ in range(40)]:
        box.finish(process).ok()
    lines = [json.loads(line) for line in box.read("log").splitlines()]
    times = [datetime.fromisoformat(line.pop("time")) for line in lines]
    assert lines == lines[:1] * 42 and lines[0]["directory"].endswith('100% "é"')
    assert times[0] <= min(times) and max(times) <= datetime.now(UTC)

    with box.binary("tofu", "1.6.1").open("ab") as binary:
        binary.write(b"\n")
    assert not is_fast(box, "tofu", "state", "list", **options)
    assert json.loads(box.read("log").splitlines()[-1])["sha256"] != lines[0]["sha256"]


@linux_only
def test_nothing_runs_where_the_launcher_cannot_log(pinned):
    log = pinned.project / "log"
    pinned.env["TENV_AUDIT_LOG"] = str(log)
    warm(pinned, "tofu", "plan")
    log.write_text('{"cut')
    pinned.run("tofu", "plan").ok()
    assert json.loads(log.read_text().removeprefix('{"cut\n'))["subcommand"] == "plan"
    log.write_text("{}\n" * 1000)
    pinned.run("sh", "-c", "ulimit -f 1; tofu plan").refused("cannot write the audit log")
    for block in (lambda: log.symlink_to("/dev/full"), lambda: os.mkfifo(log), log.mkdir):
        log.unlink()
        block()
        pinned.run("tofu", "plan").refused("cannot write the audit log", "nothing was run")


def test_no_cache_neither_reads_nor_writes(pinned):
    assert not is_fast(pinned, "tofu", "plan", env={"TENV_NO_CACHE": "true"})
    decisions(pinned)[0].unlink()
    pinned.run("tofu", "plan", env={"TENV_NO_CACHE": "true"}).ok()
    assert decisions(pinned) == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"1.6.2".join(path.read_bytes().rsplit(b"1.6.1", 1))),
        lambda path: path.write_bytes(path.read_bytes()[:-20]),
        lambda path: path.write_bytes(b""),
        lambda path: path.chmod(0o666),
        lambda path: (path.unlink(), os.mkfifo(path)),
        lambda path: (path.unlink(), path.mkdir()),
        lambda path: (path.rename(f"{path}x"), path.symlink_to(f"{path}x")),
        lambda path: (shutil.rmtree(path.parent), path.parent.touch()),
        lambda path: os.chown(path, 54321, -1) if os.geteuid() == 0 else pytest.skip("needs root"),
    ],
)
def test_a_corrupt_foreign_or_unwritable_decision_is_harmless(pinned, damage):
    damage(decisions(pinned)[0])
    assert not is_fast(pinned, "tofu", "plan")
    assert pinned.last == (0, "OpenTofu v1.6.1\nplan\n", "")


@pytest.mark.parametrize("seed", range(int(os.environ.get("TENV_TEST_ROUNDS", "1"))))
def test_the_launcher_always_agrees_with_the_uncached_resolver(box, seed):
    chance = random.Random(seed)
    changes = Changes(box, chance)
    box.put("tofu", *Changes.VERSIONS)
    box.put("terraform", *Changes.VERSIONS)
    calls = [("tofu", "apply"), ("tf", "plan"), ("tofu", "-chdir=m", "plan")]
    fast, answers = 0, set()
    for step in range(60):
        call, options = chance.choice(calls), {"cwd": "a", "env": changes.env}
        settle()
        box.run(*call, **options)  # saves a decision, which the change may then outdate
        changes.make_one()
        fast += is_fast(box, *call, **options)
        # With no place for decisions, this one neither reads nor disturbs them.
        expected = box.run(*call, cwd="a", env=changes.env | {"XDG_CACHE_HOME": os.devnull})
        assert box.last == expected, (step, call)
        answers.add(expected)
    assert fast >= 5 and len(answers) >= 6


@linux_only
def test_the_c_has_no_warnings_and_survives_fuzzed_decisions_under_sanitizers(pinned):
    flags = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
    flags += ["-g", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    assert pinned.run(system_program("cc"), *flags, "-o", pinned.root / "bin/tofu", *SOURCES) == (
        0,
        "",
        "",
    )
    assert is_fast(pinned, "tofu", "plan")
    [slot] = decisions(pinned)
    fields = slot.read_bytes()[:-11].decode().split("\0")
    good = list(zip(fields[::3], fields[1::3], fields[2::3], strict=True))
    # Python's place is taken by a program that only says so. That outdates the manifest's entry.
    good = [entry for entry in good if not entry[1].endswith("launcher.conf")]
    (pinned.root / "libexec/launcher.conf").write_text(f"\npython={shutil.which('true')}\n")

    chance, outcomes = random.Random(1), set()
    odd = [
        "",
        "-1",
        "9" * 30,
        "/",
        "//",
        ":",
        "|:/",
        "a" * 9000,
        "=",
        "0:plan|state list",
        "0:/",
        "x=/",
        str(pinned.project),
        "/".join("x" * 3000),
    ]
    for _ in range(int(os.environ.get("TENV_TEST_ROUNDS", "1")) * 600):
        entries = [list(entry) for entry in good]
        for _ in range(chance.randint(1, 3)):
            entry = [
                chance.choice("HTVSGUAOPIMJWRNKFQZLDYbaemw?"),
                *chance.choices(odd + fields, k=2),
            ]
            at, part = chance.randrange(len(entries) - 1), chance.randrange(3)
            if chance.random() < 0.5:
                entries.insert(at + 1, entry)
            else:
                entries[at][part] = entry[part]
        for entry in entries:
            if entry[0][:1] in ("a", "w"):  # these write, which must stay in the box
                entry[1] = str(pinned.top / "written")
        data = saved.encode(entries)
        if chance.random() < 0.2:  # cut anywhere, with a checksum that fits
            body = data[: chance.randrange(len(data) - 10)]
            data = body + b"%010d" % (int.from_bytes(body, "big") % 4294967291)
        slot.write_bytes(data)
        result = pinned.run("tofu", "plan")
        assert (
            result.status in (0, 42)
            and "Sanitizer" not in result.err
            and "runtime error" not in result.err
        )
        outcomes.add(result.out)
    assert outcomes == {"", "OpenTofu v1.6.1\nplan\n"}
