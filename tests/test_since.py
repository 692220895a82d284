"""`check --since`, and `was` in `scan --changed`."""

import re
import shutil

import pytest
from support import estates
from support.binaries import posix_only
from support.box import requires
from support.edited import snapshot

ROOTS = ("a", "b", "c", "d", "e", "f", "g", "h")
NOTES = "https://github.com/hashicorp/terraform/releases/tag/v"


@pytest.fixture
def fleet(box, site):
    estates.publish(site)
    site.publish("terraform", "1.9.9")
    box.write({f"{root}/main.tf": f'output "{root}" {{ value = "{root}" }}' for root in ROOTS})
    box.commit()
    box.tenv("lock", "--to", "terraform@1.9.8").ok()
    box.commit()
    box.git("switch", "-qc", "topic")
    return box


def moves(box, ref="main", **options):
    lines = box.tenv("check", "--since", ref, **options).ok().out.splitlines()[1:]
    return {cells[-1]: tuple(cells[:3]) for cells in (re.split("  +", each) for each in lines)}


def test_each_kind_of_step(fleet, site):
    box, old = fleet, "Terraform 1.9.8"
    for command in (
        "upgrade a b --to 1.10",
        "upgrade c --patch",
        "upgrade d --to 1.5.7",
        "migrate e --to tofu",
    ):
        box.tenv(*command.split()).ok()
    box.git("mv", "f", "z")
    box.commit()
    shutil.rmtree(box.project / "g")
    box.write({"new/main.tf": requires("= 1.5.7"), "new/.terraform-version": "1.5.7"})
    box.tenv("lock").ok()
    before, _ = snapshot(box), site.requests.clear()
    assert moves(box) == {
        "a, b": (old, "Terraform 1.10.5", "minor"),
        "c": (old, "Terraform 1.9.9", "patch"),
        "d": (old, "Terraform 1.5.7", "downgrade"),
        "e": (old, "OpenTofu 1.11.5", "other engine"),
        "g": (old, "-", "removed"),
        "new": ("-", "Terraform 1.5.7", "new"),
        "z (was f)": (old, old, "renamed"),
    }
    assert f"minor         {NOTES}1.10.5  " in box.tenv("check", "--since", "main").out
    assert box.tenv("check", "--since", "main", "--json").ok().json() == []
    rows = box.tenv("scan", "--changed", "main", "--json").ok().json()
    was = {row["path"]: (row["was_tool"], row["was"]) for row in rows}
    assert was == dict.fromkeys("abcdez", ("terraform", "1.9.8")) | {"new": (None, None)}
    index = box.project / ".git/index"
    assert snapshot(box) | {index: b""} == before | {index: b""} and site.requests == []


def test_what_moved_only_on_the_other_branch_is_not_shown(fleet):
    fleet.git("switch", "-q", "main")
    fleet.tenv("upgrade").ok()
    fleet.commit()
    fleet.git("switch", "-q", "topic")
    result = fleet.tenv("check", "--since", "main").ok()
    assert result.out == "" and "no root has moved since main" in result.err
    fleet.git("clone", "-q", "--depth=1", "--no-single-branch", fleet.project.as_uri(), "../flat")
    result = fleet.tenv("check", "--since", "origin/main", cwd="../flat").ok()
    assert "does not show where the branch left origin/main" in result.err
    fleet.tenv("check", "--since", "nowhere").fails("git knows no commit 'nowhere'")


@posix_only
def test_with_no_lock_any_file_can_be_the_cause(box):
    binary = 'terraform_binary = "{}"\nterraform_version_constraint = "= 1.9.1"\n'
    box.write({"tenv.toml": 'engine = "terraform"', "shared": "1.5.7", "linked/main.tf": ""})
    box.write({"m/main.tf": requires("= 1.5.7"), "calls/main.tf": estates.calls("../m")})
    box.write({"unit/terragrunt.hcl": estates.UNIT, "root.hcl": binary.format("terraform")})
    box.write({"range/main.tf": requires("~> 1.5.0"), "same/main.tf": requires(">= 1")})
    (box.project / "linked/.terraform-version").symlink_to("../shared")
    box.commit()
    box.write(
        {"shared": "1.5.8", "m/main.tf": requires("= 1.9.8"), "root.hcl": binary.format("tofu")}
    )
    box.write({"range/main.tf": requires("~> 1.9.0"), "same/more.tf": ""})
    assert moves(box, "HEAD") == {
        "calls": ("Terraform 1.5.7", "Terraform 1.9.8", "minor"),
        "linked": ("Terraform 1.5.7", "Terraform 1.5.8", "patch"),
        "range": ("Terraform ~> 1.5.0", "Terraform ~> 1.9.0", "unknown"),
        "unit": ("Terraform 1.9.1", "OpenTofu 1.9.1", "other engine"),
    }


def test_a_root_out_of_sight_is_not_removed(fleet):
    fleet.tenv("upgrade", "b").ok()
    fleet.commit()
    fleet.git("sparse-checkout", "set", "a")
    assert moves(fleet) == {"b": ("Terraform 1.9.8", "Terraform 1.10.5", "minor")}


@posix_only
def test_a_partial_clone_fetches_nothing(fleet):
    fleet.tenv("upgrade", "b").ok()
    fleet.commit()
    fleet.git("config", "uploadpack.allowFilter", "true")
    fleet.git("clone", "-q", "--filter=blob:none", f"file://{fleet.project}", "../partial")
    result = fleet.tenv("check", "--since", "origin/main", cwd="../partial")
    advice = re.search("`git (.*)`", result.fails("does not have the files").err)[1]
    fleet.git("-C", "../partial", *advice.split())
    assert list(moves(fleet, "origin/main", cwd="../partial")) == ["b"]


def test_a_changed_hash_is_a_problem(fleet):
    fleet.tenv("upgrade", "a").ok()
    fleet.commit()
    text = fleet.read("tenv.lock")
    line = re.search(r'"terraform_1.10.5_linux_amd64.zip" = "(\w+)"', text)
    fleet.write({"tenv.lock": text.replace(line[0], line[0].replace(line[1], "0" * 64))})
    fleet.tenv("check").ok()
    fleet.git("branch", "other")
    fleet.git("reset", "-q", "main")
    result = fleet.tenv("check", "--since", "other", "--json")
    fleet.git("reset", "-q", "other")
    [row] = result.json()
    assert (result.status, row["kind"], row["file"]) == (1, "changed-hash", "tenv.lock")
    assert row["line"] == text.count("\n", 0, line.start()) + 1
    assert [row["path"] for row in fleet.tenv("scan", "--changed", "HEAD", "--json").json()] == [
        "a"
    ]


@posix_only
def test_in_the_step_summary_a_name_stays_text(fleet):
    for root in ("envs/my_app", "x|<b>[y](z)`\n# w"):
        fleet.write({f"{root}/main.tf": "", f"{root}/.terraform-version": "1.5.7"})
    fleet.tenv("lock").ok()
    fleet.write({"summary": "Earlier.\n"}, fleet.top)
    moves(fleet, env={"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": fleet.top / "summary"})
    earlier, *_, row, _ = fleet.read("../summary").splitlines()
    start = f"|  | `Terraform 1.5.7` | new | <{NOTES}1.5.7> | `envs/my_app`, <code>"
    assert earlier == "Earlier." and row.startswith(start)
    assert re.fullmatch(r"([a-z]|&#\d+;)+</code> \|", row.removeprefix(start))
