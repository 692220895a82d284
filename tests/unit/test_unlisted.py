"""Directories that are under a lock but have no entry in it, and pins outside a lock."""

import pytest
from support.asking import answer, lock_text, outcome
from support.box import requires
from support.estates import calls
from support.states import state


@pytest.fixture
def box(bare):
    bare.put("terraform", "1.5.7", "1.6.6", "1.9.8", "1.15.5")
    bare.put("tofu", "1.9.1", "1.11.5")
    bare.put("terragrunt", "0.85.1", "1.0.6")
    bare.write({"b/v.tf": requires(">= 1.5")})
    return bare


@pytest.mark.parametrize("cwd", ["b", "."])
def test_the_lock_s_only_engine_and_version_serve(box, cwd):
    box.write({"tenv.lock": lock_text(a="terraform 1.5.7, terragrunt 0.85.1")})
    env = {"TFENV_TERRAFORM_DEFAULT_VERSION": "1.9.8"}
    assert outcome(box, "tf apply", cwd=cwd, env=env) == "terraform 1.5.7"
    assert outcome(box, "terragrunt apply", cwd=cwd) == "terragrunt 0.85.1"
    assert "Terraform is declared by <project>/tenv.lock:3" in outcome(box, "tofu apply", cwd=cwd)
    assert outcome(box, "tofu apply", cwd=cwd, env={"TENV_ENGINE": "tofu"}) == "tofu 1.11.5"


def test_constraints_and_a_range_may_leave_only_one(box):
    box.write({"tenv.lock": lock_text(a="terraform 1.5.7", c="terraform 1.9.8")})
    box.write({"b/w.tf": requires("> 1.6"), "d/.terraform-version": "1.5"})
    assert outcome(box, "terraform apply", cwd="b") == "terraform 1.9.8"
    assert outcome(box, "terraform apply", cwd="d") == "terraform 1.5.7"


def test_with_several_a_write_is_refused_and_a_read_takes_the_nearest(box):
    box.write({"tenv.lock": lock_text(a="terraform 1.5.7", team__c="terraform 1.9.8")})
    box.write({"team/new/v.tf": ""})
    assert outcome(box, "terraform plan", cwd="b") == "terraform 1.5.7"
    assert outcome(box, "terraform plan", cwd="team/new") == "terraform 1.9.8"
    assert outcome(box, "terraform state rm x", cwd="b").replace("'", "") == (
        "`state rm` is refused, since <project>/b has no entry in tenv.lock and it could be any of "
        "Terraform 1.5.7, Terraform 1.9.8; run `tenv lock`, or `tenv lock --only <project>/b` if "
        "that leaves it out, or pin a version with `cd <project>/b && tenv tf use -w VERSION`"
    )
    assert "use -w" not in outcome(box, "terraform apply", cwd="team")  # it would move team/c


def test_a_read_prefers_an_installed_entry_and_fmt_needs_none(box):
    box.write({"tenv.lock": lock_text(a="terraform 1.7.5", team__c="terraform 1.9.8")})
    assert outcome(box, "terraform validate", cwd="b") == "terraform 1.9.8"
    box.write({"tenv.lock": lock_text(a="terraform 1.7.5")})
    assert "1.7.5 is not installed" in outcome(box, "terraform validate", cwd="b")
    assert outcome(box, "terraform fmt", cwd="b") == "terraform 1.9.8"


def test_a_lock_of_terraform_does_not_hide_a_directory_s_tofu_files(box):
    box.write({"tenv.lock": lock_text(a="terraform 1.5.7"), "b/main.tofu": ""})
    assert outcome(box, "tf plan", cwd="b") == "tofu 1.11.5"
    assert "none of the locked versions of OpenTofu fits here" in outcome(box, "tf apply", cwd="b")


def test_a_module_takes_the_version_of_its_callers(box):
    box.write({"tenv.lock": lock_text(a="terraform 1.5.7", team__c="terraform 1.9.8")})
    box.write({"team/c/main.tf": calls("../../b")})
    demand = answer(box, "terraform validate", cwd="b").choice.demand
    assert demand.wanted == "1.9.8" and str(demand.reason).endswith(
        "team/c, which calls this module"
    )


def test_with_both_engines_locked_a_write_needs_a_named_or_declared_one(box):
    box.write({"tenv.lock": lock_text(a="terraform 1.5.7", c="tofu 1.9.1")})
    assert outcome(box, "terraform plan", cwd="b") == "terraform 1.5.7"
    assert outcome(box, "terraform apply", cwd="b") == "terraform 1.5.7"
    box.write({"unit/terragrunt.hcl": ""})  # where a Terragrunt may have picked the engine
    assert "any of OpenTofu 1.9.1, Terraform 1.5.7" in outcome(box, "tofu apply", cwd="unit")
    box.write({"b/tenv.toml": 'engine = "tofu"'})
    assert outcome(box, "tf apply", cwd="b") == "tofu 1.9.1"


def test_where_nothing_locked_fits_a_read_takes_the_smallest_step(box):
    box.write({"tenv.lock": lock_text(a="terraform 1.5.7"), "b/w.tf": requires(">= 1.6")})
    assert outcome(box, "terraform plan", cwd="b") == "terraform 1.6.6"
    assert "none of the locked versions of Terraform fits here" in outcome(
        box, "terraform apply", cwd="b"
    )


@pytest.mark.parametrize(
    "files", [{"b/.terraform-version": "1.6.6"}, {"b/w.tf": requires("1.6.6")}]
)
def test_an_exact_version_was_chosen_and_runs(box, files):
    box.write({"tenv.lock": lock_text(a="terraform 1.5.7", c="terraform 1.9.8"), **files})
    assert outcome(box, "terraform apply", cwd="b") == "terraform 1.6.6"


@pytest.mark.parametrize("git", [{}, {"repo/.git/HEAD": ""}, {"repo/.git": "gitdir: a worktree"}])
@pytest.mark.parametrize("pin", [".terraform-version", ".opentofu-version"])
def test_a_pin_outside_the_repository_does_not_beat_its_lock(box, git, pin):
    box.write({pin: "1.9.8", "repo/a/v.tf": "", **git})
    assert answer(box, "tf plan", cwd="repo/a").choice.demand.reason.source == "pin"
    box.write({"repo/tenv.lock": lock_text(a="terraform 1.5.7")})
    assert outcome(box, "tf apply", cwd="repo/a") == "terraform 1.5.7"


def test_it_is_a_default_there_while_one_inside_the_repository_is_a_pin(box):
    box.write({".terragrunt-version": "0.85.1", "repo/.git/HEAD": ""})
    box.write({"repo/.terraform-version": "1.9.8", "repo/live/a/v.tf": ""})
    box.write({"repo/live/tenv.lock": lock_text(a="terraform 1.5.7")})
    assert outcome(box, "terraform plan", cwd="repo/live/a") == "terraform 1.9.8"
    demand = answer(box, "terragrunt plan", cwd="repo/live/a").choice.demand
    assert (demand.wanted, demand.reason.source) == ("0.85.1", "default")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({".config/mise.toml": '[tools]\nterraform = "1.5.7"'}, "1.9.8"),
        ({".terraform-version": ">= 1.5", "mise.toml": '[tools]\nterraform = "1.5.7"'}, "1.9.8"),
        (
            {".tool-versions": "terraform 1.9.8", "mise.toml": '[tools]\nterraform = "1.5.7"'},
            "1.9.8",
        ),
        ({".tool-versions": "terraform 1.9.8", ".terraform-version": "1.5.7"}, "1.5.7"),
        ({"mise.toml": '[tools]\nterraform = "1.5.7"'}, "1.5.7"),
        ({"mise.local.toml": '[tools]\nterraform = "1.5.7"'}, "1.5.7"),
    ],
)
def test_a_pin_that_the_first_release_overlooked_does_not_move_what_it_locked(box, files, expected):
    text = "# Written by `tenv lock`.\n" + lock_text(b="terraform 1.9.8")
    box.write({"tenv.lock": text, **files})
    found = answer(box, "terraform apply", cwd="b")
    assert str(found.choice.version) == expected
    assert any("overlooked" in notice for notice in found.notices) is (expected == "1.9.8")
    box.write({"tenv.lock": text.replace("[roots]", "[roots]\n# b")})
    assert outcome(box, "terraform apply", cwd="b") == "terraform 1.5.7"


def test_a_borrowed_version_does_not_move_a_state_to_another_minor_or_engine(box):
    box.write({"tenv.lock": lock_text(a="terraform 1.9.8")})
    for writer, engine in (("1.5.7", "terraform"), ("1.9.1", "tofu")):
        box.write({"b/terraform.tfstate": state(writer, engine)})
        assert outcome(box, "terraform plan", cwd="b") == "terraform 1.9.8"
        assert f"--to {engine}@{writer}`; to change" in outcome(box, "terraform apply", cwd="b")
    box.write({"b/terraform.tfstate": state("1.9.7", "terraform")})
    assert outcome(box, "terraform apply", cwd="b") == "terraform 1.9.8"


def test_nor_does_such_a_pin_change_the_engine(box):
    box.write({"tenv.lock": "# Written by `tenv lock`.\n" + lock_text(b="terraform 1.9.8")})
    box.write({"b/.config/mise.toml": '[tools]\nopentofu = "1.9.1"'})
    assert outcome(box, "tf apply", cwd="b") == "terraform 1.9.8"
    box.write({"b/.opentofu-version": "1.9.1"})
    assert outcome(box, "tf apply", cwd="b") == "tofu 1.9.1"
