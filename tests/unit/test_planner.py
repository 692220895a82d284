"""The planner's four goals, in process. It prints nothing, writes nothing and starts no process."""

import subprocess

import pytest
from support import planning
from support.asking import lock_text
from support.box import requires
from support.repositories import job, provider_lock
from support.states import state

from tenv.errors import TenvError
from tenv.fleet.planning.goals.migrate import Migrate
from tenv.fleet.planning.goals.upgrade import Upgrade
from tenv.fleet.planning.reach import Options
from tenv.request import Request
from tenv.tools import OPENTOFU

TERRAFORM = {"tenv.toml": 'engine = "terraform"\n'}


@pytest.fixture
def box(bare, capsys, monkeypatch):
    def refuse(*arguments, **_):
        pytest.fail(f"a process was started: {arguments}")

    monkeypatch.setenv("PATH", "")  # finding the roots would ask git, where there is one
    monkeypatch.setattr(subprocess, "Popen", refuse)
    bare.write({"a/main.tf": "", "b/main.tf": ""})
    yield bare
    assert capsys.readouterr() == ("", "")


def shown(moves):
    return [f"{move}, {move.basis}, {move.reason.brief}" for move in moves]


def upgrade(box, *paths, **options):
    planner = planning.planner_of(box)
    directories = [str(box.project / path) for path in paths or [""]]
    change = Upgrade(planner, directories, None, Options(**options)).plan()
    return [str(step.move) for step in change.steps], change, planning.notes_of(planner)


def edited(box, change):
    edits = change.edits().pending
    return {edit.path[len(str(box.project)) + 1 :].replace("\\", "/"): edit.new for edit in edits}


LOCKS = {
    "a state, and its neighbour": (
        {"a/terraform.tfstate": state("1.5.7", "terraform")},
        ["a: Terraform (none) -> 1.5.7, observed, from its state", "b: Terraform (none) -> 1.5.7, guessed, from its neighbours"],
    ),
    "a state that its runner contradicts": (
        {"a/terraform.tfstate": state("1.5.7", "terraform")} | job("terraform", "1.9.8", "-chdir=a apply; terraform -chdir=b apply"),
        ["a: Terraform (none) -> 1.5.7, guessed, from its state", "b: Terraform (none) -> 1.9.8, observed, from .github/workflows/ci.yml:1"],
    ),
    "a linter": (
        TERRAFORM | job("terraform", "1.6.6", "validate", "a"),
        ["a: Terraform (none) -> 1.6.6, guessed, from .github/workflows/ci.yml:1", "b: Terraform (none) -> 1.6.6, guessed, from its neighbours"],
    ),
    "a banned clue": (
        {"tenv.toml": 'engine = "terraform"\n[allow]\nterraform = "!= 1.9.1"'} | job("terraform", "1.9.1", "apply", "a") | {"tenv.lock": lock_text(b="terraform 1.5.7")},
        ["a: Terraform (none) -> 1.9.8, guessed, the nearest allowed to 1.9.1, from .github/workflows/ci.yml:1"],
    ),
    "a range that floats": (
        {".terraform-version": "1.9", "tenv.lock": lock_text(b="terraform 1.9.1")},
        ["a: Terraform (none) -> 1.9.1, chosen, from its neighbours"],
    ),
    "nothing": (
        {"a/.terraform.lock.hcl": provider_lock("tofu"), "b/.terraform.lock.hcl": provider_lock("terraform")},
        ["a: OpenTofu (none) -> 1.10.6, guessed, the newest release that is allowed", "b: Terraform (none) -> 1.15.5, guessed, the newest release that is allowed"],
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", LOCKS)
def test_lock(box, case):
    files, expected = LOCKS[case]
    box.write(files)
    assert shown(planning.lock(box)[0].moves) == expected


def test_lock_moves_an_entry_that_no_longer_fits_by_the_smallest_step(box):
    box.write({"tenv.lock": lock_text(a="terraform 1.5.7", b="terraform 1.5.7")})
    box.write({"a/main.tf": requires(">= 1.6")})
    [move] = planning.lock(box)[0].moves
    assert str(move) == "a: Terraform 1.5.7 -> 1.6.6"
    assert not planning.lock(box)[0].is_changed


def test_lock_warns_of_a_runner_that_one_root_needs_and_another_does_not(box):
    box.write({"a/terraform.tfstate": state("1.5.7", "terraform")})
    box.write(TERRAFORM | job("terraform", "1.7.7", "apply"))
    warning = ".github/workflows/ci.yml:1 names Terraform 1.7.7, but there is no such release"
    assert warning in planning.lock(box)[1]


def test_lock_notes_the_roots_that_cannot_take_its_target(box):
    box.write(TERRAFORM | {"b/.terraform-version": "1.5.7"})
    outcome, [note] = planning.lock(box, to="terraform@1.9")
    assert [str(move.new) for move in outcome.moves] == ["1.9.8", "1.5.7"]
    assert note.startswith("b cannot take Terraform 1.9 (pinned by ")


def test_lock_goes_on_without_a_root_that_no_release_fits(box):
    box.write(TERRAFORM | {"b/main.tf": requires("~> 1.4.0")})
    outcome, _ = planning.lock(box)
    assert (list(outcome.lock.roots), list(outcome.failures)) == (["a"], ["b"])


def test_upgrade_takes_a_shared_pin_as_far_as_all_its_roots_can_go(box):
    box.write({".terraform-version": "1.5.2\n", "b/main.tf": requires("< 1.10")})
    moves, change, [note] = upgrade(box)
    assert moves == ["a: Terraform 1.5.2 -> 1.9.8", "b: Terraform 1.5.2 -> 1.9.8"]
    assert note.startswith("b holds back the pin at ")
    assert edited(box, change) == {".terraform-version": b"1.9.8\n"}
    assert box.read(".terraform-version") == "1.5.2\n"
    assert upgrade(box, patch=True)[0][0] == "a: Terraform 1.5.2 -> 1.5.7"


def test_upgrade_refuses_a_pin_that_another_root_shares(box):
    box.write({".terraform-version": "1.5.2\n"})
    with pytest.raises(TenvError, match="also pins b"):
        upgrade(box, "a")


def test_a_constraint_that_cannot_be_rewritten_is_a_limit_after_all(box):
    calls = 'module "m" { source = "../m" }\n'
    box.write({"a/main.tf": calls, "b/main.tf": calls, "m/main.tf": requires("< 1.10")})
    box.write({"tenv.lock": lock_text(a="terraform 1.5.7", b="terraform 1.5.7")})
    moves, _, [note] = upgrade(box, "a", constraints=True)
    assert moves == ["a: Terraform 1.5.7 -> 1.9.8"] and "b shares it, and does not move" in note
    moves, change, _ = upgrade(box, constraints=True)
    assert moves == ["a: Terraform 1.5.7 -> 1.15.5", "b: Terraform 1.5.7 -> 1.15.5"]
    assert edited(box, change)["m/main.tf"] == requires("< 1.16").encode()


def test_outdated(box):
    box.write({"a/.terraform-version": "1.5.2", "a/main.tf": requires("< 1.10")})
    box.write({"b/.opentofu-version": "1.10.6"})
    rows = planning.outdated(box)
    found = [
        [str(v) for v in (r.current, r.newest_patch, r.newest_allowed, r.newest)] for r in rows
    ]
    assert found == [["1.5.2", "1.5.7", "1.9.8", "1.15.5"], ["1.10.6"] * 4]


@pytest.mark.parametrize(("target", "version"), [(None, "1.10.6"), (Request("1.9"), "1.9.1")])
def test_migrate(box, target, version):
    box.write({".terraform-version": "1.5.2\n"})
    planner = planning.planner_of(box)
    change = Migrate(planner, [str(box.project / "a")], OPENTOFU, Options(target)).plan()
    assert edited(box, change) == {"a/.opentofu-version": f"{version}\n".encode()}
    assert planning.notes_of(planner) == []
