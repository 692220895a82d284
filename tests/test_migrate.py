"""`migrate`."""

import pytest
from support import estates
from support.box import requires
from support.edited import snapshot
from support.states import state


@pytest.fixture(autouse=True)
def _releases(site):
    estates.publish(site)


def engines(box):
    found = estates.versions(box).items()
    return {root: f"{tool} {version}" for (root, tool), version in found if tool != "terragrunt"}


def prepare(box, files):
    box.write(files)
    box.commit()
    box.tenv("lock", "--to", "terraform@1.5.7").ok()


def test_one_root_moves_with_all_its_files_and_the_others_stay(box):
    atlantis = "projects:\n  - dir: pinned\n    terraform_version: v1.5.7\n  - dir: plain\n"
    prepare(box, estates.FILES | {"atlantis.yaml": atlantis})
    box.write({"pinned/.terraform-version": "# Ours.\r\n1.5.7\r\n"})
    before, versions = snapshot(box), engines(box)
    assert box.tenv("migrate", "pinned", "--to", "tofu", "--dry-run", "--json").ok().json() == [
        {
            "path": "pinned",
            "tool": "tofu",
            "from_tool": "terraform",
            "from": "1.5.7",
            "to": "1.11.5",
            "reason": "the newest allowed",
        }
    ]
    assert snapshot(box) == before

    result = box.tenv("migrate", "pinned", "plain", "--to", "tofu").ok()
    assert result.out.splitlines()[0] == "pinned: Terraform 1.5.7 -> OpenTofu 1.11.5"
    assert all(step in result.err for step in ("tofu init", "tofu plan", "tofu apply"))
    assert engines(box) == versions | {"pinned": "tofu 1.11.5", "plain": "tofu 1.9.1"}
    assert box.read("pinned/.opentofu-version") == "# Ours.\r\n1.11.5\r\n"
    assert not (box.project / "pinned/.terraform-version").exists()
    assert box.read("atlantis.yaml").count("terraform_distribution: opentofu") == 2
    box.tenv("check").ok()
    assert "use OpenTofu already" in box.tenv("migrate", "plain", "--to", "tofu").ok().err

    box.tenv("migrate", "pinned", "plain", "--to", "terraform@1.5.7").ok()
    assert engines(box) == versions
    box.tenv("check").ok()


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (".tool-versions", "terraform 1.5.7 # é\n", "opentofu 1.11.5 # é\n"),
        (".tfswitch.toml", 'version = "1.5.7"', 'product = "opentofu"\nversion = "1.11.5"'),
        ("mise.toml", '[tools.terraform]\nversion = "1.5"', '[tools.opentofu]\nversion = "1.11.5"'),
        (
            "mise.toml",
            '# terraform\n[tools]\n"aqua:hashicorp/terraform" = "1.5.7"',
            '# terraform\n[tools]\n"aqua:opentofu/opentofu" = "1.11.5"',
        ),
    ],
)
def test_a_shared_pin_changes_only_when_its_last_root_goes(box, name, before, after):
    prepare(box, {name: before, "a/main.tf": "", "b/main.tf": ""})
    box.write({"tenv.toml": 'engine = "terraform" # Ours.\n'})
    box.tenv("migrate", "a", "--to", "tofu").ok()
    assert (box.read(name), box.read("a/.opentofu-version")) == (before, "1.11.5\n")
    assert engines(box) == {"a": "tofu 1.11.5", "b": "terraform 1.5.7"}
    box.tenv("migrate", "b", "--to", "tofu").ok()
    assert (box.read(name), box.read("tenv.toml")) == (after, 'engine = "tofu" # Ours.\n')
    box.tenv("check").ok()


def test_a_unit_overrides_a_terraform_binary_that_others_still_need(box):
    binary = 'terraform_binary = "{}"\n'
    files = {"a/terragrunt.hcl": estates.UNIT, "b/terragrunt.hcl": estates.UNIT}
    prepare(box, files | {"root.hcl": binary.format("terraform")})
    box.tenv("migrate", "a", "--to", "tofu").ok()
    assert box.read("a/terragrunt.hcl") == f"{estates.UNIT}\n{binary.format('tofu')}"
    assert engines(box) == {"a": "tofu 1.11.5", "b": "terraform 1.5.7"}
    box.tenv("migrate", "b", "--to", "tofu").ok()
    assert box.read("root.hcl") == binary.format("tofu")
    box.tenv("check").ok()


def test_without_a_lock_a_root_gets_a_pin_and_its_constraint_needs_the_flag(box):
    box.write({"main.tf": requires("= 1.5.7"), "tenv.toml": 'engine = "terraform"'})
    before = snapshot(box)
    box.tenv("migrate", ".", "--to", "tofu").fails('"= 1.5.7" at', "add --constraints")
    box.tenv("migrate", ".", "--to", "terragrunt").fails("--to: 'terragrunt' is no engine")
    box.tenv("migrate", ".", "--to", "tofu@").fails("--to: 'tofu@' is not TOOL@REQUEST")
    assert snapshot(box) == before
    box.tenv("migrate", ".", "--to", "tofu", "--constraints").ok()
    assert (box.read("main.tf"), box.read(".opentofu-version")) == (
        requires("= 1.11.5"),
        "1.11.5\n",
    )
    box.tenv("check").ok()


def test_it_takes_the_newest_that_the_root_allows(box):
    pins = {"a": "1.9.8", "b": "0.13.7", "c": "1.4.6"}
    box.write({f"{root}/.terraform-version": version for root, version in pins.items()})
    box.write({f"{root}/main.tf": "" for root in pins})
    box.write({"c/tenv.toml": '[allow]\ntofu = ">= 1.7, < 1.10"'})
    result = box.tenv("migrate", ".", "--to", "tofu").ok()
    assert engines(box) == {"a": "tofu 1.11.5", "b": "tofu 1.11.5", "c": "tofu 1.9.1"}
    [warning] = [line for line in result.err.splitlines() if "warning" in line]
    assert "may not read the state of b," in warning and "apply with 0.14 first" in warning


@pytest.mark.parametrize("settings", ['engine = "terraform"', ""])
def test_with_no_lock_or_pin_it_starts_from_the_state(box, settings):
    box.write({"main.tf": "", "terraform.tfstate": state("1.5.7"), "tenv.toml": settings})
    [row] = box.tenv("migrate", ".", "--to", "tofu", "--json").ok().json()
    assert (row["from_tool"], row["from"], row["to"]) == ("terraform", "1.5.7", "1.11.5")
    assert engines(box) == {".": "tofu 1.11.5"}


@pytest.mark.parametrize(
    "own", [None, "# Ours.\r\n\r\n[plan]\r\n", 'engine = "terraform" # Ours.\n']
)
@pytest.mark.parametrize("above", ['engine = "terraform"\n', ""])
def test_there_and_back_leaves_tenv_toml_as_it_was(box, above, own):
    files = {"a/main.tf": "", "b/main.tf": "", "tenv.toml": above}
    prepare(box, files | ({"a/tenv.toml": own} if own else {}))
    before = snapshot(box)
    box.tenv("migrate", "a", "--to", "tofu").ok()
    box.tenv("lock").ok()
    assert engines(box) == {"a": "tofu 1.11.5", "b": "terraform 1.5.7"}
    box.tenv("migrate", "a", "--to", "terraform@1.5.7").ok()
    assert snapshot(box) == before


def test_readers_that_stay_on_terraform_are_named(box):
    def reads(backend, settings):
        body = f'backend = "{backend}"\nconfig = {{\n{settings}\n}}'
        return f'data "terraform_remote_state" "x" {{\n{body}\n}}\n'

    in_s3 = 'bucket = "states"\nkey = "{}"'
    files = {
        "tenv.toml": 'engine = "terraform"',
        "go/local/main.tf": "",
        "go/s3/main.tf": f'terraform {{\nbackend "s3" {{\n{in_s3.format("net")}\n}}\n}}\n',
        "go/unit/terragrunt.hcl": "",
        "a/main.tf": reads("local", 'path = "${path.module}/../go/local/terraform.tfstate"'),
        "b/main.tf": reads("s3", in_s3.format("net") + "\nregion = var.region"),
        "c/terragrunt.hcl": 'dependency "x" {\nconfig_path = "../go/unit"\n}\n',
        "d/main.tf": reads("s3", in_s3.format("other")),
    }
    prepare(box, files)
    lines = box.tenv("migrate", "go", "--to", "tofu").ok().err.splitlines()
    assert [line.split(" (")[0] for line in lines if "reads the state" in line] == [
        f"tenv: warning: {reader} is on Terraform and reads the state of go/{owner}"
        for reader, owner in (("a", "local"), ("b", "s3"), ("c", "unit"))
    ]


@pytest.mark.parametrize("how", ["sparse", "excluded"])
def test_a_root_that_tenv_leaves_out_does_not_move_with_a_shared_file(box, how):
    backend = 'terraform {\nbackend "local" {}\n}\n'
    files = {f"{root}/main.tf": estates.calls("../m") + backend for root in "ab"}
    files |= {"m/main.tf": requires("< 1.10"), ".terraform-version": "1.5.7"}
    files["tenv.toml"] = 'engine = "terraform"\n' + ('exclude = ["b"]' if how == "excluded" else "")
    prepare(box, files)
    box.commit()
    if how == "sparse":
        box.git("sparse-checkout", "set", "a", "m")
    box.tenv("upgrade", "--to", "1.9.8").fails("also pins b", "to move a alone")
    box.tenv("migrate", "a", "--to", "tofu@1.11.5", "--constraints").fails("is not rewritten: b ")
    box.tenv("migrate", "a", "--to", "tofu").ok()
    assert box.git("status", "--short").split() == ["M", "tenv.lock", "??", "a/.opentofu-version"]


@pytest.mark.parametrize("settings", ['engine = "terraform"', ""])
def test_a_renamed_root_must_be_locked_again_first(box, settings):
    prepare(box, {"a/main.tf": "", "b/main.tf": requires(">= 1.5"), "tenv.toml": settings})
    box.commit()
    (box.project / "b").rename(box.project / "c")
    box.tenv("migrate", "c", "--to", "tofu").fails("run `tenv lock`")
    box.tenv("install", "--locked", cwd="c").fails("run `tenv lock`")
    assert "tenv engine" not in box.tenv("check").out
    result = box.tenv("outdated", "c", "--json").ok()
    assert result.json()[0]["current"] is None and "c has no entry" in result.err
    box.tenv("lock").ok()
    assert box.tenv("migrate", "c", "--to", "tofu").out == "c: Terraform 1.5.7 -> OpenTofu 1.11.5\n"
