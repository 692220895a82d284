"""The engine decision, the guard and `tf`."""

import pytest
from support.binaries import posix_only, stand_in
from support.box import requires


@pytest.fixture
def both(either):
    either.put("tofu", "1.9.1", "1.12.0")
    either.put("terraform", "1.5.7", "1.9.8")
    return either


def provider_lock(registry):
    return f'provider "{registry}/hashicorp/null" {{\n  version = "3.2.0"\n}}\n'


@pytest.mark.parametrize("inside_home", [False, True])
def test_the_guard_names_the_file_the_command_and_the_way_past(both, inside_home):
    place = both.home / "work" if inside_home else both.project
    both.write({".opentofu-version": "1.9.1"}, place)
    assert both.run("terraform", "init", cwd=place).refused().err == (
        "tenv: `terraform init` is refused, since OpenTofu is declared by .opentofu-version:1; "
        "run `tofu init` instead, or set TENV_ENGINE=terraform to run Terraform on purpose\n"
    )
    assert (
        both.version_of("terraform", cwd=place, env={"TENV_ENGINE": "terraform"})
        == "Terraform v1.9.8"
    )


def test_the_guard_finds_the_real_subcommand(both):
    both.write({"version/.terraform-version": "1.5.7"})
    for allowed in (
        "version",
        "fmt -check",
        "-version",
        "-help",
        "plan -help",
        "-install-autocomplete",
        "",
    ):
        assert both.run("tofu", "-chdir=version", *allowed.split()).ok().out.startswith("OpenTofu")
    for refused in (
        "apply",
        "-no-color apply",
        "apply version",
        "apply -- -help",
        "state rm fmt",
        "unheard-of",
    ):
        both.run("tofu", "-chdir=version", *refused.split()).refused("is refused")
    both.run("tofu", "tofu", "pl", cwd="version", env={"COMP_LINE": "tofu pl"}).ok()


def test_terragrunt_s_variable_counts_only_under_terragrunt(both):
    both.write({".opentofu-version": "1.9.1", "terragrunt.hcl": ""})
    both.run("terraform", "apply", env={"TG_TF_PATH": "terraform"}).refused("is refused")
    assert (
        "Terragrunt runs terraform instead, as TG_TF_PATH says"
        in both.tenv("why", env={"TG_TF_PATH": "terraform"}).out
    )


def test_a_pin_that_changes_the_engine_gets_a_warning_and_keeps_comments(both):
    both.write({".terraform-version": "1.5.7", "a/x": ""})
    assert (
        "changes the directory's engine to OpenTofu"
        in both.tenv("tofu", "use", "-w", "1.9.1", cwd="a").ok().err
    )
    both.write({"a/.opentofu-version": "# approved\r\n"})
    both.tenv("tofu", "use", "-w", "1.9.1", cwd="a").ok()
    assert both.read("a/.opentofu-version") == "# approved\r\n1.9.1\r\n"


def test_auto_install_never_fetches_the_other_engine(box, site):
    site.publish("tofu", "1.9.1")
    box.write({".terraform-version": "1.5.7", "v.tf": requires(">= 1.5")})
    box.run("tofu", "plan", env={"TENV_AUTO_INSTALL": "true"}).refused("is refused")
    box.run("tofu", "version", env={"TENV_AUTO_INSTALL": "true"}).refused("no installed OpenTofu")
    box.tenv("tofu", "detect", env={"TENV_AUTO_INSTALL": "true"}).fails("is refused here")
    assert site.requests == []


@posix_only
@pytest.mark.parametrize(
    ("caller", "script", "advice"),
    [
        ("atmos", "ATMOS_BASE_PATH=$PWD terraform init", "components.terraform.command"),
        ("terramate", 'shift 2; "$@"', "run `tofu init` instead"),
    ],
)
def test_the_guard_covers_calls_by_stand_ins_for_atmos_and_terramate(both, caller, script, advice):
    both.put(caller, "1.0.0", content=f"#!/bin/sh\ncd components/vpc && {{ {script}; }}\n")
    both.write({".opentofu-version": "1.9.1", "components/vpc/main.tf": ""})
    both.run(caller, "run", "--", "terraform", "init").refused(
        ".opentofu-version:1", "`tofu", advice
    )


def test_the_nearest_declaration_wins(both):
    both.write({".opentofu-version": "1.9.1", "child/.terraform-version": "1.5.7"})
    assert both.version_of("tf") == "OpenTofu v1.9.1"
    assert both.version_of("tf", cwd="child") == "Terraform v1.5.7"
    assert both.version_of("tf", "-chdir=child", "plan") == "Terraform v1.5.7"
    both.write({"child/tenv.toml": 'engine = "opentofu"'})
    assert both.version_of("tf", cwd="child") == "OpenTofu v1.9.1"
    assert (
        both.version_of("tf", cwd="child", env={"TENV_ENGINE": "terraform"}) == "Terraform v1.5.7"
    )


def test_pins_for_both_allow_both_and_declare_neither(both):
    both.write(
        {"tenv.toml": 'engine = "tofu"', "a/.tool-versions": "terraform 1.5.7\nopentofu 1.9.1"}
    )
    assert both.version_of("terraform", cwd="a") == "Terraform v1.5.7"
    assert both.version_of("tofu", cwd="a") == "OpenTofu v1.9.1"
    both.run("tf", "plan", cwd="a").refused(
        ".tool-versions:2 pins OpenTofu and", "tenv engine tofu -w"
    )


def test_a_pin_in_the_home_directory_declares_nothing(both):
    both.write({".opentofu-version": "1.9.1", "work/main.tf": ""}, both.home)
    assert both.version_of("terraform", cwd=both.home / "work") == "Terraform v1.9.8"


@pytest.mark.parametrize(
    ("files", "env", "expected"),
    [
        ({"v.tf": "language {}"}, {"TFENV_TERRAFORM_VERSION": "1.5.7"}, "OpenTofu v1.12.0"),
        ({"v.tofu": ""}, {}, "OpenTofu v1.12.0"),
        ({".terraform.lock.hcl": provider_lock("registry.opentofu.org")}, {}, "OpenTofu v1.12.0"),
        ({"v.tofu": "", "v.tf": ""}, {}, "Terraform v1.9.8"),
        ({}, {"TOFUENV_TOFU_VERSION": "1.9.1"}, "OpenTofu v1.9.1"),
        (
            {},
            {"TOFUENV_TOFU_VERSION": "1.9.1", "TFENV_TERRAFORM_VERSION": "1.5.7"},
            "Terraform v1.5.7",
        ),
    ],
)
def test_inference_comes_before_the_default_and_never_refuses(both, files, env, expected):
    both.write({"engine": "terraform\n"}, both.root)
    both.write(files)
    assert both.version_of("tf", env=env) == expected
    both.run("terraform", "plan", env=env).ok()
    both.run("tofu", "plan", env=env).ok()


def test_evidence_that_disagrees_is_refused(both):
    both.write({"v.tofu": "", ".terraform.lock.hcl": provider_lock("registry.terraform.io")})
    both.run("tf", "plan").refused("v.tofu", ".terraform.lock.hcl:1")


def test_the_only_engine_on_the_machine(box):
    box.run("tf", "plan").refused("nothing says whether")
    box.put("tofu", "1.9.1")
    assert box.version_of("tf") == "OpenTofu v1.9.1"
    box.put_on_path("terraform", stand_in("terraform", "1.5.7"))
    box.run("tf", "plan").refused("nothing says whether")


def test_tenv_engine_shows_and_sets(box):
    box.tenv("engine").fails("tenv engine tofu -w")
    assert box.tenv("engine", "opentofu") == (0, "", "tenv: wrote tofu to ~/.tenv/engine\n")
    assert (
        box.tenv("engine").out == "tofu (OpenTofu, inferred from your default, in ~/.tenv/engine)\n"
    )
    box.tenv("engine", "terraform", "-w").ok()
    assert box.read("tenv.toml") == 'engine = "terraform"\n'
    assert box.tenv("engine", "--json").json() == {
        "engine": "terraform",
        "declared": True,
        "basis": "chosen",
        "reason": "declared by <project>/tenv.toml:1",
        "file": "<project>/tenv.toml",
        "line": 1,
        "variable": None,
    }
    box.tenv("engine", "pulumi").fails("'pulumi' is not one of", status=2)
    box.run("tofu", "plan", env={"TENV_ENGINE": "pulumi"}).refused("TENV_ENGINE is 'pulumi'")


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_declaring_keeps_the_rest_of_the_file(box, codec):
    text = '# Café\r\nengine   = "terraform"  # for now\r\n\r\nci_only = [\r\n  "apply",\r\n]\r\n'
    box.write({"tenv.toml": text.encode(codec)})
    box.tenv("engine", "tofu", "-w").ok()
    assert (box.project / "tenv.toml").read_bytes() == text.replace("terraform", "tofu").encode(
        codec
    )


def test_tenv_toml_s_other_keys(both):
    both.write({".opentofu-version": "1.9.1", "tenv.toml": '\nenigne = "tofu"'})
    assert "tenv.toml:2: the key 'enigne' is ignored" in both.run("tofu", "plan").ok().err
    for fine in (">= 0.1", "!= 0.0.*, < 999"):
        both.write({"tenv.toml": f'requires_tenv = "{fine}"'})
        assert both.version_of("tofu") == "OpenTofu v1.9.1"
    for text, phrase in (
        ('requires_tenv = ">= 999"', "needs tenv >= 999"),
        ('requires_tenv = "soon"', "not a PEP 440 specifier"),
        ("format = 2", "format 2 is newer"),
        ("engine = tofu", "not valid TOML"),
    ):
        both.write({"tenv.toml": text})
        both.run("tofu", "plan").refused("tenv.toml:1: ", phrase)


def test_setup_only_leaves_an_engine_to_the_system(box):
    box.put("terraform", "1.9.8")
    box.put_on_path("terraform", stand_in("terraform", "0.9.9"))
    box.write({".terraform-version": "1.9.8"})
    for arguments in (["--only", "terragrunt,tf"], []):
        box.tenv("setup", *arguments).ok()
        assert sorted(path.stem for path in (box.root / "bin").iterdir()) == ["terragrunt", "tf"]
    assert box.version_of("tf") == "Terraform v0.9.9"
    box.tenv("setup", "--all").ok()
    assert box.version_of("tf") == "Terraform v1.9.8"
    box.tenv("setup", "--only", "tofuu").fails("'tofuu' is not one of", status=2)
