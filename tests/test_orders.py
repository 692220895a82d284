"""Where two sources disagree, the shims and `lock` rank them alike, and say how sure they are."""

import pytest
from support.asking import lock_text
from support.binaries import posix_only
from support.box import requires
from support.repositories import job, provider_lock
from support.states import state
from support.teams import commands_in, entries

pytestmark = posix_only

ATLANTIS = "projects: [{dir: app, terraform_distribution: opentofu, terraform_version: 1.9.1}]"


@pytest.fixture
def team(box, site):
    for tool, versions in {"terraform": ("1.5.7", "1.9.8"), "tofu": ("1.9.1", "1.11.5")}.items():
        site.publish_all(tool, *versions)
        box.put(tool, *versions)
    box.write({"app/main.tf": ""})
    box.commit()
    return box


def locked(box, *arguments):
    rows = box.tenv("lock", "--json", *arguments).ok().json()
    return {row["path"]: f"{row['tool']} {row['to']} {row['basis']}" for row in rows}


def test_the_state_beats_a_provider_lock_that_a_stray_init_rewrote(team):
    team.write({"app/terraform.tfstate": state("1.5.7", "terraform")})
    team.write({"app/.terraform.lock.hcl": provider_lock("tofu")})
    assert team.version_of("tf", "apply", cwd="app") == "Terraform v1.5.7"
    assert locked(team) == {"app": "terraform 1.5.7 observed"}


def test_it_does_so_for_check_and_migrate_too(team):
    team.write({"app/terraform.tfstate": state("1.5.7", "terraform")})
    team.write({"app/.terraform.lock.hcl": provider_lock("tofu")})
    team.write({"atlantis.yaml": "projects: [{dir: app, terraform_distribution: terraform}]"})
    team.tenv("check").ok()
    assert team.tenv("migrate", "app", "--to", "terraform", "--json").ok().json() == []
    [move] = team.tenv("migrate", "app", "--to", "tofu", "--json").ok().json()
    assert (move["from_tool"], move["tool"]) == ("terraform", "tofu")


@pytest.mark.parametrize("runner", [{"atlantis.yaml": ATLANTIS}, job("tofu", "1.9.1", "apply")])
def test_the_runner_beats_a_provider_lock(team, runner):
    team.write(runner | {"app/.terraform.lock.hcl": provider_lock("terraform")})
    assert locked(team) == {"app": "tofu 1.9.1 observed"}


def test_a_job_that_only_lints_does_not(team):
    team.write(job("tofu", "1.9.1", "validate"))
    team.write({"app/.terraform.lock.hcl": provider_lock("terraform")})
    assert locked(team) == {"app": "terraform 1.9.8 guessed"}


def test_to_beats_a_provider_lock_only_with_only(team):
    team.write({"app/.terraform.lock.hcl": provider_lock("terraform")})
    assert locked(team, "--dry-run", "--only", "app", "--to", "tofu@1.9.1") == {
        "app": "tofu 1.9.1 chosen"
    }
    said = team.tenv("lock", "--to", "tofu").ok().err
    assert "--to leaves app with Terraform, from the registry at" in said
    assert entries(team) == {"app": {"terraform": "1.9.8"}}
    assert "run `tenv migrate PATH --to tofu`" in said
    team.tenv("migrate", "app", "--to", "tofu").ok()
    assert list(entries(team)["app"]) == ["tofu"]


def test_a_job_that_applies_somewhere_beats_a_provider_lock_as_a_guess(team):
    team.write(job("tofu", "1.9.1", "-chdir=$DIR apply"))
    team.write({"app/.terraform.lock.hcl": provider_lock("terraform")})
    assert locked(team) == {"app": "tofu 1.9.1 guessed"}


def test_only_does_not_name_the_roots_below_its_path(team):
    team.write({"main.tf": "", "app/.terraform.lock.hcl": provider_lock("terraform")})
    team.write({"new/main.tf": "", "new/.opentofu-version": "1.9.1"})
    status, _, said = team.tenv("lock")
    assert status == 1 and "whether the top directory uses" in said
    said = team.tenv(*commands_in(said.partition("whether")[2])[0]).ok().err
    assert "--to leaves app with Terraform" in said
    assert [list(entries(team)[root]) for root in (".", "app")] == [["tofu"], ["terraform"]]


def test_a_default_chooses_a_version_and_not_an_engine(team):
    team.write({"app/terraform.tfstate": state("1.5.7", "terraform")})
    team.tenv("tofu", "use", "1.9.1").ok()
    team.run("tofu", "apply", cwd="app").refused(
        "Terraform 1.5.7 wrote", "nothing asks for OpenTofu"
    )
    assert team.version_of("tofu", "plan", cwd="app") == "OpenTofu v1.9.1"


@pytest.mark.parametrize("known", ["installed", "locked", "listed"])
def test_a_number_names_terraform_only_while_no_opentofu_has_that_minor(team, site, known):
    def writer():
        [row] = team.tenv("state", "--json", cwd="app").ok().json()
        return row["engine"]

    team.write({"app/terraform.tfstate": state("1.14.0")})
    assert writer() == "terraform"
    if known == "installed":
        team.put("tofu", "1.14.0")
    elif known == "locked":
        team.write({"tenv.lock": lock_text(other="tofu 1.14.2")})
    else:
        site.publish("tofu", "1.14.1")
        team.tenv("tofu", "list-remote").ok()
    assert writer() is None


@pytest.fixture
def mixed(team):
    team.write({"new/main.tf": "", "tenv.lock": lock_text(app="terraform 1.5.7", new="tofu 1.9.1")})
    return team


def test_what_harms_nothing_runs_above_both_engines(mixed):
    assert mixed.version_of("tf", "fmt") == mixed.version_of("tf", "version") == "OpenTofu v1.9.1"


def test_the_advice_there_turns_no_root(mixed):
    result = mixed.run("tf", "plan").refused("run this in one of the roots below")
    assert "tenv engine" not in result.err
    assert mixed.version_of("tf", "plan", env={"TENV_ENGINE": "tofu"}) == "OpenTofu v1.9.1"


@pytest.mark.parametrize("command", ["engine tofu -w", "tofu use -w 1.9.1"])
def test_a_declaration_names_the_locked_roots_that_it_turns(mixed, command):
    mixed.commit()
    said = mixed.tenv(*command.split()).ok().err
    assert "this turns app from Terraform" in said
    assert "revert this edit, and then run `tenv migrate PATH --to tofu`" in said
    mixed.git("clean", "-fq")
    assert mixed.version_of("tf", cwd="app") == "Terraform v1.5.7"
    mixed.tenv("migrate", "app", "--to", "tofu@1.9.1").ok()
    assert mixed.version_of("tf", cwd="app") == "OpenTofu v1.9.1"


def test_one_that_turns_none_has_no_warning(mixed):
    assert "warning" not in mixed.tenv("engine", "tofu", "-w", cwd="new").ok().err


def test_scan_shows_a_pin_that_is_banned(team):
    team.write({"app/.terraform-version": "1.5.7", "tenv.toml": '[allow]\nterraform = ">= 1.6"'})
    [row] = team.tenv("scan", "--json").ok().json()
    [report] = team.tenv("why", "--json", cwd="app").json()["tools"]
    assert row["refusal"] == report["refusal"] and "is ruled out by" in row["refusal"]
    assert "refused: Terraform 1.5.7" in team.tenv("scan").ok().out


@pytest.mark.parametrize(
    ("pattern", "is_served"),
    [
        ("envs/*", False),
        ("envs/**", True),
        ("envs/*/prod", True),
        ("envs/{eu,us}/*", True),
        ("envs/[^e]*/prod", False),
        ("envs/e\\u/*", True),
    ],
)
def test_lock_check_and_upgrade_read_atlantis_s_patterns_alike(team, pattern, is_served):
    atlantis = f"projects: [{{dir: '{pattern}', terraform_version: 1.5.7}}]"
    team.write({"envs/eu/prod/main.tf": "", "atlantis.yaml": atlantis})
    team.write({"tenv.toml": 'engine = "terraform"\nexclude = ["app"]'})
    assert locked(team) == {
        "envs/eu/prod": "terraform 1.5.7 observed" if is_served else "terraform 1.9.8 guessed"
    }
    team.tenv("check").ok()
    team.tenv("upgrade").ok()
    assert ("1.9.8" in team.read("atlantis.yaml")) == is_served
    team.write({"atlantis.yaml": atlantis})
    assert team.tenv("check").status == is_served


def test_a_pattern_of_too_many_alternatives_is_refused(team):
    team.write({"atlantis.yaml": f"projects: [{{dir: '*{'{a,b}' * 40}'}}]"})
    result = team.tenv("check")
    assert result.status == 1 and "more than 256 patterns" in result.out + result.err


TERRAFORM = {"tenv.toml": 'engine = "terraform"'}
BASES = {
    "a pin": ({".terraform-version": "1.5.7"}, "chosen"),
    "a range in a pin": ({".terraform-version": "1"}, "chosen"),
    "an entry": ({"tenv.lock": lock_text(app="terraform 1.5.7")}, "chosen"),
    "another root's entry": ({"tenv.lock": lock_text(other="terraform 1.5.7")}, "guessed"),
    "a state": ({"app/terraform.tfstate": state("1.5.7", "terraform")}, "observed"),
    "a constraint": (TERRAFORM | {"app/main.tf": requires(">= 1.5")}, "guessed"),
    "one that leaves one version": (TERRAFORM | {"app/main.tf": requires("1.5.7")}, "chosen"),
    "the same for a guessed engine": (
        {"app/main.tf": requires("1.5.7"), "app/.terraform.lock.hcl": provider_lock("terraform")},
        "guessed",
    ),
}


@pytest.mark.parametrize("case", BASES)
def test_why_and_scan_give_the_basis(team, case):
    files, basis = BASES[case]
    team.write(files)
    [row] = team.tenv("scan", "--json").ok().json()
    [report] = team.tenv("why", "--json", cwd="app").ok().json()["tools"]
    assert row["basis"] == report["basis"] == basis
    assert f"  basis       {basis}\n" in team.tenv("why", cwd="app").out
