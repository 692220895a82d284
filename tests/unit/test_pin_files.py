"""What the files of a directory pin, in which order, and how a pin is rewritten."""

import os

import pytest

from tenv.errors import TenvError
from tenv.project import editing, tree
from tenv.project.pins import pin_files
from tenv.tools import ATMOS, TERRAFORM
from tenv.world import World


def tools(version):
    return f'[tools]\nterraform = "{version}"\n'


def locking(*versions):
    return "".join(f'[[tools.terraform]]\nversion = "{each}"\n' for each in versions)


@pytest.fixture
def read(bare):
    def read(files, tool=TERRAFORM, start=".", directory=bare.project, personal=True, **environ):
        bare.write(files, directory)
        world = World({"HOME": str(bare.home), "USERPROFILE": str(bare.home), **environ})
        world.personal = personal
        below = os.path.normpath(directory / start)
        return pin_files.pins_seen_from(world, tool, str(directory), below)

    return read


def places(found, box):
    return [f"{pin.text} {tree.relative(str(pin.origin), str(box.project))}" for pin in found]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({".terraform-version": ">= 1.7", "mise.toml": tools("1.8.8")}, ["1.8.8", ">= 1.7"]),
        ({".terraform-version": ">= 1.7", "mise.toml": tools("1.5.7")}, [">= 1.7", "1.5.7"]),
        ({".terraform-version": "system", "mise.toml": tools("1.5.7")}, ["system", "1.5.7"]),
        ({"mise.toml": tools("1.8"), ".tool-versions": "terraform 1.8.8"}, ["1.8.8", "1.8"]),
        ({".mise.toml": tools("1.8"), "mise.toml": tools("1.8.8")}, ["1.8", "1.8.8"]),
        (
            {".tfswitchrc": "1.8", "mise.toml": tools("1"), "mise.lock": locking("1.8.8")},
            ["1.8.8", "1.8", "1"],
        ),
        ({"mise.toml": tools("1.1"), "mise.lock": locking("1.10.5")}, ["1.1"]),
        ({"mise.toml": tools("1.8.1"), "mise.lock": locking("1.8.8")}, ["1.8.1"]),
        ({".tool-versions": "terraform: 1.8.8"}, ["1.8.8"]),
        ({".tool-versions": "terraform-docs@1.8.8\nterraform 1.5.7\nterraform@1.6.6"}, ["1.5.7"]),
        ({"mise": "#!/bin/sh", ".config/other.toml": tools("1.8.8")}, []),
        ({".config/mise/conf.d/.hidden.toml": tools("1.8.8"), "mise.toml": "[not toml"}, []),
    ],
)
def test_order(read, files, expected):
    assert [pin.text for pin in read(files)] == expected


def test_mise_s_own_defaults_are_not_tenv_s(read, bare):
    assert read({".config/mise/config.toml": tools("1.8.8")}, directory=bare.home) == []


@pytest.mark.parametrize("line", ["terraform@1.5.7", "terraform=1.5.7", 'terraform:"1.5.7"'])
def test_a_line_that_was_meant_as_a_pin(read, line):
    [pin] = read({".tool-versions": f"node 20\n{line}\n"})
    assert pin.is_malformed and pin.origin.line == 2
    assert pin.fault.next_step == "write `terraform 1.5.7`"


def test_a_damaged_lock_of_mise_s_is_reported(read):
    lock, pin = read({"mise.toml": tools("1.8"), "mise.lock": "<<<<<<< HEAD\n" + locking("1.8.8")})
    assert lock.is_malformed and "mise.lock:1: not valid TOML" in str(lock.fault)
    assert pin.text == "1.8"


def test_damaged_settings_are_reported_where_they_could_choose_a_pin(read):
    assert read({".miserc.toml": 'env = ["ci"'}) == []
    [pin] = read({"mise.ci.toml": tools("1.8.8")})
    assert pin.is_malformed and ".miserc.toml:1: not valid TOML" in str(pin.fault)


def test_local_files_and_the_user_s_environment_are_personal(read, bare):
    files = {
        "mise.toml": '[vars]\nv = "1.8"\n' + tools("{{ vars.v }}"),
        "mise.lock": locking("1.8.8", "1.9.1"),
        "mise.local.toml": 'vars.v = "1.9"',
        "mise.ci.toml": tools("1.7.0"),
        ".config/mise/conf.d/a.local.toml": tools("1.6.0"),
    }
    assert [pin.text for pin in read(files, MISE_ENV="ci")] == ["1.7.0", "1.9.1", "1.9", "1.6.0"]
    committed = read(files, personal=False, MISE_ENV="ci")
    assert places(committed, bare) == ["1.8.8 mise.lock:2", "1.8 mise.toml:2"]


def test_a_directory_below_can_set_a_variable(read, bare):
    files = {"mise.toml": tools("{{ vars.v }}"), "a/mise.toml": 'vars.v = "1.8.8"'}
    assert places(read(files, start="a"), bare) == ["1.8.8 a/mise.toml:1"]


@pytest.mark.parametrize(
    ("variables", "template", "phrase"),
    [
        ("", "{{ exec(command='touch ran') }}", "does more than read vars"),
        ("", "{{ env.V }}", "does more than read vars"),
        ('v = "1"', "{{ vars.v | upper }}", "does more than read vars"),
        ('v = "1"', "{% if vars.v %}1{% endif %}", "does more than read vars"),
        ("v = \"{{ exec(command='x') }}\"", "{{ vars.v }}", "mise.toml:2: the template"),
        ("", "{{ vars.v }}", "vars.v, which the project's files do not set"),
        ("v = 1.10", "{{ vars.v }}", "vars.v is not a string"),
        ('v = "1"\n_.file = ".env"', "{{ vars.v }}", "does not load vars"),
    ],
)
def test_a_template_that_is_not_evaluated(read, variables, template, phrase):
    [pin] = read({"mise.toml": f"[vars]\n{variables}\n" + tools(template)})
    assert phrase in str(pin.fault) and not pin.is_malformed


def test_variables_that_double_each_other_stay_small(read):
    doubling = [f'v{n + 1} = "{{{{vars.v{n}}}}}{{{{vars.v{n}}}}}"\n' for n in range(200)]
    [pin] = read({"mise.toml": '[vars]\nv0 = "1"\n' + "".join(doubling) + tools("{{vars.v200}}")})
    with pytest.raises(TenvError, match="longer than 512 characters"):
        pin.request()


def test_atmos_s_version_use(read, bare):
    files = {"atmos.yaml": "# x\nversion:\n  use: 1.210.0\n", "atmos.d/a.yaml": "version: {use: 2}"}
    assert places(read(files, ATMOS), bare) == ["1.210.0 atmos.yaml:3"]
    for value, phrase in (("pr:7", "unreleased"), ("2041", "unreleased"), ("!env V", "uses !env")):
        [pin] = read({"atmos.yaml": f"version:\n  use: {value}"}, ATMOS)
        assert phrase in str(pin.fault)
    assert places(read({"atmos.yaml": "version:\n  use: ''"}, ATMOS), bare) == [
        "2 atmos.d/a.yaml:1"
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, ".") for name in pin_files.PIN_FILES_OF_ALL_TOOLS),
        (".mise.prod.local.toml", "."),
        (".config/mise/conf.d/a.toml", "."),
        (".config/mise/mise.lock", "."),
        ("mise/mise.lock", "."),
        (".miserc.toml", "."),
        ("atmos.d/a.yml", "."),
        ("a/.terraform-version", "a"),
        ("mise/mise.toml", "mise"),
        ("promise/config.toml", None),
        ("conf.d/a.toml", None),
        ("tenv.lock", None),
        ("a.yaml", None),
    ],
)
def test_the_directory_that_a_file_pins(bare, name, expected):
    found = pin_files.directory_of(str(bare.project / name))
    assert found == (expected and str(bare.project / expected))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-be"])
@pytest.mark.parametrize(
    ("tool", "name", "text"),
    [
        (TERRAFORM, ".config/mise/conf.d/a.toml", 'tools = {{ x = "1.5.7", terraform = "{}" }}'),
        (
            TERRAFORM,
            "mise.toml",
            'vars = {{ x = "1.5.7", v = "{}" }}\r\ntools.terraform = "{{{{ vars.v }}}}"',
        ),
        (ATMOS, "atmos.yaml", "version: {{x: 1.5.7, use: '{}'}} # 1.5.7\r\n"),
    ],
)
def test_rewriting_changes_the_version_alone(read, tool, name, text, encoding):
    before, after = (("\ufeff" + text.format(v)).encode(encoding) for v in ("1.5.7", "1.9.8"))
    [pin] = read({name: before}, tool)
    assert editing.with_version(tool, pin, "1.9.8") == after


@pytest.mark.parametrize(
    ("files", "phrase"),
    [
        ({"mise.toml": tools("1"), "mise.lock": locking("1.5.7")}, "`mise use terraform@1.9.8`"),
        ({"mise.toml": 'vars.v = "1.5"\n' + tools("{{ vars.v }}.7")}, "set it to 1.9.8"),
    ],
)
def test_what_cannot_be_rewritten_says_what_to_do(read, files, phrase):
    with pytest.raises(TenvError, match=phrase):
        editing.with_version(TERRAFORM, read(files)[0], "1.9.8")
