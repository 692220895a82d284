"""Pin files as people save them, and the order of precedence."""

import os

import pytest
from support.asking import lock_text
from support.binaries import TITLES, posix_only
from support.box import requires, settle


@pytest.fixture(autouse=True)
def _installed(box):
    box.put("terraform", "1.4.6", "1.5.7", "1.6.6", "1.9.8", "1.10.0", "1.10.5", "1.11.0-rc1")


PINS = {
    ".terraform-version": "# why, é\n1.9.8\n",
    ".tfswitchrc": "1.9.8\n",
    ".tfswitch.toml": '# é\nbin = "x"\nversion = "1.9.8"\n',
    ".tool-versions": "# é\nterraform-docs 0.1.0\n  terraform 1.9.8 1.5.7 # two\n",
    "mise.toml": '[tools] # é\n"aqua:terraform-linters/tflint" = "0.50"\n'
    '"aqua:hashicorp/terraform" = { version = "1.9.8" }\n',
    ".mise.toml": '[tools]\nterraform = ["1.9.8", "1.5.7"]\n',
    ".config/mise/conf.d/a.toml": '[vars] # é\nv = "1.9.8"\n[tools]\nterraform = "{{vars.v}}"\n',
    "v.tf": "# é\n" + requires("1.9.8"),
    "v.tf.json": '{"//": "é",\n"terraform": {"required_version": "1.9.8"}}\n',
    "terragrunt.hcl": 'locals {\n  v = "1.9.8" # é\n}\nterraform_version_constraint = "= ${local.v}"\n',
}


@pytest.mark.parametrize("name", PINS)
def test_a_file_saved_any_way_reads_like_a_clean_one(box, name):
    text = PINS[name]
    windows = text.replace("\n", "\r\n")
    spaced = "\n\n" + text.replace(" = ", "\t=   ").replace("\n", "  \n\n")
    for data in (
        text.encode(),
        text.rstrip().encode(),
        spaced.encode(),
        text.replace("\n", "\r").encode(),
        *(windows.encode(codec) for codec in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        ("\ufeff" + windows).encode("utf-16-be"),
    ):
        box.write({name: data})
        assert box.version_of("terraform") == "Terraform v1.9.8", data


@pytest.mark.parametrize(
    "text",
    ["v1.9.8\r\n\r\n", "1.9.8  # why", '"1.9.8"', "'1.9.8'", "\t1.9.8\xa0\r", "1.9.8\n1.9.8"],
)
def test_spellings_of_a_pin(box, text):
    box.write({".terraform-version": text})
    assert box.version_of("terraform") == "Terraform v1.9.8"


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        (".terraform-version", "1.9.8\n1.5.7", 2),
        (".terraform-version", "# up\n../x", 2),
        (".terraform-version", "", 1),
        (".terraform-version", "# only a comment\n", 1),
        (".terraform-version", "<<<<<<< HEAD\n1.9.8\n", 2),
        (".tool-versions", "node 20\nterraform\n", 2),
        (".tool-versions", "terraform ref:main\n", 1),
        (".tool-versions", "terraform 1.9.8\nterraform 1.5.7\n", 2),
        ("mise.toml", "[tools]\nterraform = 1.10\n", 2),
        ("mise.toml", '[tools]\nnode = "20"\nterraform = "1.9.8\n', 3),
        ("mise.toml", '[tools.terraform]\n\nversion = "{{ exec(command=1) }}"\n', 3),
        (".tfswitch.toml", 'version = "1.9.8"\nproduct = "other"\n', 2),
    ],
)
def test_a_pin_that_cannot_be_understood_never_falls_to_another(box, name, text, line):
    box.write({".terraform-version": "1.5.7", f"child/{name}": text})
    box.run("terraform", "plan", cwd="child").refused(f"tenv: {name}:{line}: ")


@posix_only
@pytest.mark.parametrize(
    ("make", "phrase"),
    [
        (getattr(os, "mkfifo", None), "is a pipe"),
        (os.mkdir, "is a directory"),
        (lambda path: path.symlink_to(path), "is a link that loops"),
        (lambda path: path.symlink_to("gone"), "leads nowhere"),
        (lambda path: path.symlink_to("/dev/zero"), "device"),
    ],
)
def test_something_else_in_a_pin_s_place(box, make, phrase):
    make(box.project / ".terraform-version")
    box.run("terraform", "plan").refused(".terraform-version", phrase)


def test_text_from_a_project_reaches_the_terminal_as_text(box):
    box.write({".terraform-version": "\x1b[2J\x07##[error]x"})
    assert "\x1b" not in box.run("terraform", "plan").refused("x1b[2J").err
    assert "##[" not in box.tenv("why").out


def test_a_prefix_is_the_newest_in_a_pin_and_exact_in_hcl(box):
    box.write({"a/.terraform-version": "1.10", "b/v.tf": requires("1.10")})
    box.write(
        {
            "c/.tool-versions": "terraform latest:1.5",
            "d/mise.toml": 'tools.terraform = "prefix:1.6"',
        }
    )
    found = [box.version_of("terraform", cwd=name)[11:] for name in "abcd"]
    assert found == ["1.10.5", "1.10.0", "1.5.7", "1.6.6"]


def test_a_regular_expression_takes_a_prerelease_only_where_nothing_stable_matches(box):
    box.write({"a/.terraform-version": r"latest:^1\.", "b/.terraform-version": r"latest:^1\.11"})
    found = [box.version_of("terraform", cwd=name)[11:] for name in "ab"]
    assert found == ["1.10.5", "1.11.0-rc1"]


def test_toml_1_1(either):
    either.write({"mise.toml": 'tools.terraform = "1.9.8"\n[tasks]\na = {\n  run = "b",\n}\n'})
    assert either.version_of("terraform") == "Terraform v1.9.8"


def test_the_whole_order(box):
    """Each source in turn is taken away, and the next one decides."""
    files = [
        (box.project / "a/.terraform-version", "{}"),
        (box.project / "a/.tfswitchrc", "{}"),
        (box.project / "a/.tfswitch.toml", 'version = "{}"'),
        (box.project / "a/mise.local.toml", 'tools.terraform = "{}"'),
        (box.project / "a/.mise.toml", 'tools.terraform = "{}"'),
        (box.project / "a/mise.toml", 'tools.terraform = "{}"'),
        (box.project / "a/.config/mise.toml", 'tools.terraform = "{}"'),
        (box.project / "a/.tool-versions", "terraform {}"),
        (box.project / ".terraform-version", "{}"),
        (box.home / ".terraform-version", "{}"),
    ]
    order = ["TFENV_TERRAFORM_VERSION", *files, "TFENV_TERRAFORM_DEFAULT_VERSION"]
    order += [(box.root / "Terraform/version", "{}"), (box.project / "a/v.tf", "")]
    for index, source in enumerate(order):
        box.put("terraform", f"0.1.{index}")
        if isinstance(source, str):
            box.env[source] = f"0.1.{index}"
        else:
            box.write({source[0]: source[1].format(f"0.1.{index}") or requires("< 0.2")})
    for index, source in enumerate(order):
        assert box.version_of("terraform", cwd="a") == f"Terraform v0.1.{index}"
        box.env.pop(source) if isinstance(source, str) else source[0].unlink()
    assert box.version_of("terraform", cwd="a") == "Terraform v1.10.5"


@pytest.mark.parametrize("place", [".tenv/Terraform/version", ".terraform-version"])
def test_a_default_counts_only_where_it_fits(box, place):
    box.write(
        {
            place: "1.10.0",
            "work/old/v.tf": requires("~> 1.5.0"),
            "work/new/v.tf": requires(">= 1.5"),
        },
        box.home,
    )
    assert box.version_of("terraform", cwd=box.home / "work/old") == "Terraform v1.5.7"
    assert box.version_of("terraform", cwd=box.home / "work/new") == "Terraform v1.10.0"


def test_a_regular_expression_as_the_default_is_passed_over_too(box):
    box.write({"v.tf": requires(">= 1.9")})
    assert (
        box.version_of("terraform", env={"TFENV_TERRAFORM_DEFAULT_VERSION": "latest:^1.5"})
        == "Terraform v1.10.5"
    )


@posix_only
def test_through_a_link_the_pins_above_the_link_come_first(box):
    box.write(
        {
            "prod/.terraform-version": "1.5.7",
            "shared/.terraform-version": "1.6.6",
            "shared/app/v.tf": "",
            "dev/x": "",
        }
    )
    for parent, expected in (
        (box.project / "prod", "1.5.7"),
        (box.project / "dev", "1.6.6"),
        (box.home, "1.6.6"),
    ):
        (parent / "app").symlink_to(box.project / "shared/app")
        assert (
            box.version_of("terraform", cwd=parent / "app", env={"PWD": parent / "app"})
            == f"Terraform v{expected}"
        )
    assert box.version_of("terraform", "-chdir=prod/app", "plan") == "Terraform v1.5.7"


@pytest.mark.parametrize("default", ["1.7.5", "1.7"])
def test_a_default_that_fits_but_is_missing_does_not_fall_to_another(box, default):
    box.write({"v.tf": requires(">= 1.5")})
    env = {"TFENV_TERRAFORM_DEFAULT_VERSION": default}
    box.run("terraform", "plan", env=env).refused(default, "your default")


def test_a_range_is_narrowed_by_the_project_and_by_the_default_constraint(box):
    box.write({".terraform-version": "latest", "v.tf": requires("< 1.10")})
    assert box.version_of("terraform") == "Terraform v1.9.8"
    box.tenv("tf", "constraint", "!= 1.9.8").ok()
    assert box.version_of("terraform") == "Terraform v1.6.6"
    box.write({".terraform-version": "1.10"})
    box.run("terraform", "plan").refused(".terraform-version:1", "v.tf:2", "no version")


def test_an_exact_pin_runs_without_reading_any_configuration(box):
    box.write({".terraform-version": "1.5.7", "v.tf": requires("nonsense")})
    assert box.version_of("terraform") == "Terraform v1.5.7"


@pytest.mark.parametrize(
    ("tool", "name", "text"),
    [
        ("tofu", ".opentofu-version", "1.7.0"),
        ("tofu", ".tfswitch.toml", 'product = "opentofu"\nversion = "1.7.0"'),
        ("tofu", ".tool-versions", "opentofu 1.7.0"),
        ("tofu", "mise.toml", '[tools]\n"ubi:opentofu/opentofu[exe=tofu]" = "1.7.0"'),
        ("terragrunt", ".terragrunt-version", "1.7.0"),
        ("terragrunt", ".tgswitchrc", "1.7.0"),
        ("terragrunt", ".tgswitch.toml", 'version = "1.7.0"'),
        ("terramate", ".terramate-version", "1.7.0"),
        ("atmos", ".atmos-version", "1.7.0"),
    ],
)
def test_each_tool_s_pin_files(box, tool, name, text):
    box.put(tool, "1.7.0", "1.8.0")
    box.write({name: text})
    assert box.version_of(tool) == f"{TITLES[tool]} v1.7.0"


@pytest.mark.parametrize(
    ("tool", "arguments", "env", "expected"),
    [
        ("terraform", ["-chdir=a b", "plan"], {}, "1.7.0"),
        ("terraform", ["plan", "-chdir=a b"], {}, "1.8.0"),
        ("terragrunt", ["plan", "--working-dir", "a b"], {}, "1.7.0"),
        ("terragrunt", ["--terragrunt-working-dir=a b", "plan"], {}, "1.7.0"),
        ("terragrunt", ["plan"], {"TG_WORKING_DIR": "a b"}, "1.7.0"),
        ("terragrunt", ["plan"], {"TERRAGRUNT_WORKING_DIR": "a b"}, "1.7.0"),
        ("terramate", ["-C", "a b", "list"], {}, "1.7.0"),
        ("terramate", ["run", "--chdir", "a b", "make", "-C", "."], {}, "1.7.0"),
        ("terramate", ["run", "make", "-C", "a b"], {}, "1.8.0"),
        ("terramate", ["list"], {"TM_ARG_CHDIR": "a b"}, "1.7.0"),
        ("atmos", ["list", "--chdir=a b"], {}, "1.7.0"),
        ("atmos", ["-Ca b", "list"], {}, "1.7.0"),
        ("atmos", ["terraform", "--", "-C", "a b"], {}, "1.8.0"),
        ("atmos", ["list"], {"ATMOS_CHDIR": "a b"}, "1.7.0"),
    ],
)
def test_directory_flags(box, tool, arguments, env, expected):
    box.put(tool, "1.7.0", "1.8.0")
    box.write({f"a b/.{tool}-version": "1.7.0", f".{tool}-version": "1.8.0"})
    lines = [f"{TITLES[tool]} v{expected}", *arguments]
    assert box.run(tool, *arguments, env=env) == (0, "\n".join(lines) + "\n", "")


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({".tool-versions": "terraform 1.9.8"}, "1.5.7"),
        ({"../home/.tool-versions": "terraform 1.9.8"}, "1.5.7"),
        ({".tool-versions": "terraform 1.9.8", ".terraform-version": "1.9.8"}, "1.9.8"),
        ({"mise.toml": 'tools.terraform = "1.9.8"'}, "1.9.8"),
        ({"v.tf": requires("1.9.8")}, "1.9.8"),
    ],
)
def test_what_asdf_shell_sets_beats_only_asdf_s_pins(box, files, version):
    box.put("terraform", "1.5.7", "1.9.8")
    box.write(files)
    settle()
    assert box.version_of("terraform") == "Terraform v1.9.8"
    env = {"ASDF_TERRAFORM_VERSION": "1.5.7"}
    assert box.version_of("terraform", env=env) == f"Terraform v{version}"


@pytest.mark.parametrize("pin", ["1.9.1", "1.9"])
def test_under_a_lock_a_manager_s_override_is_passed_over(box, pin):
    box.put("tofu", "1.8.3", "1.9.1")
    box.write({".tool-versions": f"opentofu {pin}", "tenv.lock": lock_text(**{".": "tofu 1.9.1"})})
    assert box.run("tofu", "plan", env={"ASDF_OPENTOFU_VERSION": "1.8.3"}) == (
        0,
        "OpenTofu v1.9.1\nplan\n",
        "tenv: ASDF_OPENTOFU_VERSION is passed over, since tenv.lock settles the version; "
        "to run another, use `tenv tofu exec 1.8.3 -- ARGS`\n",
    )
    assert box.tenv("tofu", "exec", "1.8.3", "--", "plan").ok().out.startswith("OpenTofu v1.8.3")
    assert box.version_of("tofu", env={"ASDF_OPENTOFU_VERSION": "1.9"}) == "OpenTofu v1.9.1"


def test_an_override_that_names_no_version_stops_only_a_write(box):
    box.write({".tool-versions": "terraform 1.9.8"})
    env = {"ASDF_TERRAFORM_VERSION": "path:/opt/terraform"}
    read = box.run("terraform", "plan", env=env).ok()
    assert read.out.startswith("Terraform v1.9.8") and "warning: ASDF_TERRAFORM_VERSION" in read.err
    box.run("terraform", "apply", env=env).refused("ASDF_TERRAFORM_VERSION")
