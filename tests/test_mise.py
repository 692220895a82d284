"""The shim runs the version that the real mise would, in generated projects."""

import os
import random
import shutil

import pytest
from support.binaries import posix_only, real, stand_in
from support.box import write_program

from tenv.errors import TenvError
from tenv.project import editing
from tenv.project.pins import pin_files
from tenv.tools import TERRAFORM
from tenv.world import World

pytestmark = posix_only

LAYOUTS = 200 * int(os.environ.get("TENV_TEST_ROUNDS", "1"))
VERSIONS = [f"1.{minor}.{patch}" for minor in (5, 6, 7, 8) for patch in (1, 2, 3, 4)]
OLD = "0.15.5"  # an exact .tool-versions that fits a range of mise's wins with us, and not with it
STEMS = [
    "mise", ".mise", "mise/config", ".mise/config", ".config/mise", ".config/mise/config",
    ".config/mise/mise", ".rtx",
]  # fmt: skip
VARIANTS = ["", "", "", "", ".local", ".dev", ".ci", ".dev.local"]
FRAGMENTS = [".config/mise/conf.d/a.toml", ".config/mise/conf.d/b.toml"]
LOCKS = ["mise.lock", "mise.local.lock", "mise.dev.lock", "mise.dev.local.lock"]
ENTRIES = [
    '[tools]\nterraform = "{}"',
    'tools.terraform = ["{}", "1.5.1"]',
    '[tools.terraform]\nversion = "{}"',
    '[tools]\nterraform = {{\n  version = "{}",\n}}',
]
TEMPLATES = ["{{ vars.v }}", "{{vars['v']}}", "{{- vars.same }}", "1.{{ vars.minor }}.2"]


@pytest.fixture
def mise(box):
    box.put("terraform", OLD, *VERSIONS)
    for version in (OLD, *VERSIONS):
        path = box.home / f".local/share/mise/installs/terraform/{version}/terraform"
        write_program(path, stand_in("terraform", version))
    box.env |= {"MISE_OFFLINE": "1", "MISE_TRUSTED_CONFIG_PATHS": str(box.project)}
    box.env["MISE_CEILING_PATHS"] = str(box.top)
    return lambda *arguments, **options: box.run(real("mise"), *arguments, **options).ok().out


def request(chance):
    version = chance.choice(VERSIONS)
    return chance.choice([version, version, version[:3], version[:3], "1"])


def mise_file(chance):
    text = ""
    if chance.random() < 0.6:
        wanted = chance.choice(TEMPLATES) if chance.random() < 0.3 else request(chance)
        text = chance.choice(ENTRIES).format(wanted)
    if chance.random() < 0.3:
        text += f'\n[vars]\nv = "{request(chance)}"\nminor = "{chance.randint(5, 8)}"'
    return text


def layout(chance):
    files = {}
    for directory in ("top", "top/a", "top/a/b"):
        names = [f"{chance.choice(STEMS)}{chance.choice(VARIANTS)}.toml" for _ in range(4)]
        for name in chance.sample([*names, *FRAGMENTS], chance.randint(0, 4)):
            files[f"{directory}/{name}"] = mise_file(chance)
            for lock in chance.sample(LOCKS, 2):
                folder = os.path.dirname(name).removesuffix("/conf.d")
                entries = [f'[[tools.terraform]]\nversion = "{v}"\n' for v in VERSIONS]
                files[os.path.join(directory, folder, lock)] = "".join(chance.sample(entries, 2))
        if chance.random() < 0.3:
            files[f"{directory}/.tool-versions"] = f"terraform {chance.choice(['1.6', OLD])}"
        if chance.random() < 0.1:
            files[f"{directory}/.miserc.toml"] = 'env = ["dev"]'
    return files | {"top/a/b/main.tf": ""}


def test_the_version_is_mise_s(box, mise):
    variables = 'v = "1.7.3"\nminor = "6"\nsame = "{{ vars.v }}"'
    box.write({"mise.toml": f'[vars]\n{variables}\n[tools]\nterraform = "1.5.2"'})
    seen = set()
    for seed in range(LAYOUTS):
        chance = random.Random(seed)
        files = layout(chance)
        box.write(files)
        options = {
            "cwd": "top/a/b",
            "env": {"MISE_ENV": chance.choice([None, None, "dev", "dev,ci", "ci,dev"])},
        }
        theirs = mise("current", "terraform", **options).split()[0]
        assert box.version_of("terraform", **options) == f"Terraform v{theirs}", (seed, files)
        seen.add(theirs)
        shutil.rmtree(box.project / "top")
    assert seen == {OLD, *VERSIONS}


def test_the_advice_for_a_locked_version_moves_it(box, mise):
    box.write({".config/mise.toml": 'tools.terraform = "1.6"'})
    box.write({".config/mise.lock": '[[tools.terraform]]\nversion = "1.6.2"'})
    assert box.version_of("terraform") == "Terraform v1.6.2"
    pin = pin_files.pins_in(World(box.env), TERRAFORM, str(box.project))[0]
    with pytest.raises(TenvError) as refusal:
        editing.with_version(TERRAFORM, pin, "1.8.3")
    mise(*refusal.value.next_step.split("`")[1].split()[1:])
    assert box.version_of("terraform") == "Terraform v1.8.3"


@pytest.mark.parametrize("file", [".tool-versions", "mise.toml"])
@pytest.mark.parametrize("value", ["1.5.2", "1.6", "1.5.2 1.6.1", ""])
def test_what_mise_shell_sets_beats_its_files(box, mise, file, value):
    box.write({file: '[tools]\nterraform = "1.8.1"' if "mise" in file else "terraform 1.8.1"})
    env = {"MISE_TERRAFORM_VERSION": value}
    by_mise = mise("exec", "--", "terraform", env=env).strip()
    assert box.version_of("terraform", env=env) == by_mise
    assert ("1.8.1" in by_mise) == (not value)


@pytest.mark.parametrize(
    ("files", "of_home"),
    [
        ({"mise.toml": '[tools]\nterraform = "1.8.1"\n'}, {}),
        ({".tool-versions": "terraform 1.8.1"}, {}),
        ({}, {".config/mise/config.toml": '[tools]\nterraform = "1.8.1"\n'}),
    ],
)
def test_doctor_names_what_mise_starts_past_the_shim_and_its_advice_works(
    box, mise, files, of_home
):
    box.write(files | {"tenv.toml": 'ci_only = ["apply"]'})
    box.write({"mise.local.toml": '[tasks.ship]\nrun = "terraform apply"'})
    box.write(of_home, box.home)
    runs = (["exec", "--", "terraform", "apply"], ["run", "ship"])
    assert all("Terraform v1.8.1" in mise(*each) for each in runs)
    [note] = [each for each in box.tenv("doctor", "--json").ok().json() if each["check"] == "mise"]
    assert "start mise's own terraform, past tenv's guards" in note["message"]

    for program, *arguments in map(str.split, note["mend"].split("`")[1::2]):
        box.run(real("mise") if program == "mise" else program, *arguments).ok()
    assert mise("exec", "--", "terraform", "plan") == "Terraform v1.8.1\nplan\n"
    assert all("refused outside CI" in box.run(real("mise"), *each).err for each in runs)
    assert "mise" not in box.tenv("doctor").ok().out


def test_a_project_s_list_of_disabled_tools_replaces_the_user_s(box, mise):
    box.write({".config/mise/config.toml": 'settings.disable_tools = ["terraform"]'}, box.home)
    project = '[tools]\nterraform = "1.8.1"\n[settings]\ndisable_tools = ["%s"]'
    box.write({"mise.toml": project % "node", "tenv.toml": 'ci_only = ["apply"]'})
    assert "Terraform v1.8.1" in mise("exec", "--", "terraform", "apply")
    assert "add terraform to disable_tools in <project>/mise.toml" in box.tenv("doctor").ok().out
    box.write({"mise.toml": project % "terraform"})
    assert box.run(real("mise"), "exec", "--", "terraform", "apply").status == 42
    assert box.version_of("terraform") == "Terraform v1.8.1"
    assert "mise" not in box.tenv("doctor").ok().out


@pytest.mark.parametrize(
    "files",
    [
        {".tool-versions": "# none"},
        {"mise.toml": 'settings.enable_tools = ["node"]'},
        {"../home/.config/mise/conf.d/a.toml": 'settings.disable_tools = ["terraform"]'},
    ],
)
def test_doctor_is_silent_where_mise_reaches_the_shim(box, mise, files):
    box.write({".tool-versions": "terraform 1.8.1", "tenv.toml": 'ci_only = ["apply"]'} | files)
    assert box.run(real("mise"), "exec", "--", "terraform", "apply").status == 42
    assert "mise" not in box.tenv("doctor").ok().out
