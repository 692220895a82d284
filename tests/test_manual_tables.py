"""The manual's tables and links agree with the code, and with each other."""

import posixpath
import re
import sys

import pytest
from support.manual import CHECKOUT, PAGES

from tenv import limits
from tenv.hcl import functions
from tenv.project import config
from tenv.project.state import backend
from tenv.project.terragrunt import scope
from tenv.resolve.inputs import arguments
from tenv.resolve.tables import engines, versions
from tenv.tools import TOOLS

SOURCE = "".join(path.read_text("utf-8") for path in CHECKOUT.glob("tenv/**/*.py"))


def section(page, heading):
    return PAGES[page].split(f"## {heading}\n")[1].partition("\n## ")[0]


def quoted(text):
    return set(re.findall(r"`([^`\n]+)`", text))


def column(text, index):
    """What stands in backquotes in that column of the tables."""
    rows = [line.split(" | ") for line in text.splitlines() if line.startswith("| ")]
    return quoted(" ".join(row[index] for row in rows))


def test_commands(bare):
    written = bare.run(sys.executable, CHECKOUT / "scripts/reference").ok().out
    assert written.replace("/|", "\\|") == PAGES["docs/commands.md"]


def test_variables():
    general = section("docs/settings.md", "Variables")
    per_tool = section("docs/settings.md", "Variables for each tool")
    ours = r"\b(?:TENV|TOFUENV|TFENV)_[A-Z_]*[A-Z]{2}\b"
    in_code = set(re.findall(f'(?<!b)"({ours})"', SOURCE))
    in_code |= {"TOFUENV_AGNOSTIC_PROXY", "TFENV_AGNOSTIC_PROXY"}
    in_code.remove("TENV_CALLER_PATH")  # a shim sets it for itself, and takes it out again
    in_code -= {name for tool in TOOLS for name in (tool.variable, tool.key_variable)}
    assert set(re.findall(ours, general)) == in_code
    for tool in TOOLS:
        key = f" `{tool.key_variable}`" if tool.key_variable else ""
        assert f"| {tool} | `{tool.variable}` | `{tool.prefix}` |{key} |" in per_tool

    suffixes = {
        *re.findall(r'prefix}([A-Z_]+)"', SOURCE),
        *re.findall(r'setting\("\w+", "([A-Z_]+)"', SOURCE),
        *(name.upper() for name in re.findall(r'mode\("(\w+)"', SOURCE)),
    }
    assert column(per_tool[per_tool.index("| After") :], 0) == suffixes - {"AGNOSTIC_PROXY"}


def test_limits():
    expected = []
    for name, value in vars(limits).items():
        if name.endswith("BYTES"):
            is_whole = value % limits.MIB == 0
            expected.append(limits.in_mib(value) if is_whole else f"{value // 1024} KiB")
        elif name.isupper() and name != "MIB":
            expected.append(f"{value:,}")
    assert re.findall(r"\| ([\d,]+(?: [KM]iB)?)[a-z ]* \|\n", PAGES["docs/limits.md"]) == expected


def test_functions():
    tables = (
        functions.FUNCTIONS,
        scope._FUNCTIONS,
        scope._EVALUATING_FUNCTIONS,
    )
    assert column(section("docs/terragrunt.md", "Expressions"), 1) == {"can", "try"}.union(*tables)


def test_pin_files_folders_and_fingerprints():
    files = column(section("docs/pins.md", "Pin files"), 1) - {'product = "opentofu"'}
    assert files == {name for tool in TOOLS for name in tool.pin_files}
    assert quoted(section("docs/setup.md", "The store")) >= {tool.title for tool in TOOLS}
    fingerprints = {tool.signing.fingerprint for tool in TOOLS if tool.signing}
    assert column(section("docs/downloads.md", "Keys"), 1) == fingerprints


def test_keys_backends_and_the_commands_that_write_state():
    assert column(section("docs/settings.md", "tenv.toml"), 0) == set(config.KEYS)
    assert column(section("docs/state.md", "Backends"), 0) == set(backend.REMOTE_KINDS)
    listed = quoted(section("docs/state.md", "Commands that write state"))
    listed -= {"state_guard", "state push FILE", "workspace new -state=FILE"}
    assert listed == {*arguments._WRITES_STATE, "init", "-migrate-state", "-force-copy"}


@pytest.mark.parametrize(
    ("subject", "table"), [("engines", engines.TABLE), ("versions", versions.TABLE)]
)
def test_each_order_is_the_code_s_table(subject, table):
    text = section("docs/versions.md", f"The order of {subject}")
    text = re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", text)
    assert re.findall(r"(?m)^\| \d.*", text) == [
        f"| {number} | {row.title} | {row.basis} | {row.used_by} |"
        for number, row in enumerate(table.rows, 1)
    ]


def test_the_installer_knows_each_tool_as_its_record_does():
    arms = r"(?m)^  ([a-z |]+)\) tool=(\w+)(?: version_argument=(\S+))? ;;"
    found = re.findall(arms, (CHECKOUT / "install.sh").read_text())
    assert [(set(words.split(" | ")), name, flag or "version") for words, name, flag in found] == [
        (set(tool.commands), tool.name, tool.version_argument)
        for tool in TOOLS
        if not tool.is_companion
    ]


def test_the_guides_take_twenty_minutes_to_read():
    """At 200 words a minute, examples included."""
    listed = PAGES["README.md"].partition("| Guide |")[2].partition("\n\n")[0]
    guides = re.findall(r"\((docs/\S+)\)", listed)
    assert guides and sum(len(PAGES[page].split()) for page in guides) <= 20 * 200


def test_help_has_each_command_once_and_the_everyday_ones_first(bare):
    groups = {}
    for part in bare.tenv("--help").ok().out.partition("\nOptions:\n")[2].split("\n\n")[1:-1]:
        heading, *rows = part.splitlines()
        groups[heading] = re.findall(r"(?m)^  (\S+)  +[A-Z]", "\n".join(rows))
        assert "..." not in part
    assert list(groups.items())[:2] == [
        ("Every day:", ["sync", "why", "lock", "check"]),
        ("Upgrading:", ["outdated", "upgrade", "migrate"]),
    ]
    documented = set(re.findall(r"(?m)^#+ `tenv ([a-z-]+)", PAGES["docs/commands.md"]))
    documented |= {tool.command for tool in TOOLS if not tool.is_companion}
    assert sorted(name for names in groups.values() for name in names) == sorted(documented)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"(?ms)^```.*?^```", "", PAGES[page]), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = posixpath.normpath(posixpath.join(page, "..", name)) if name else page
        assert (CHECKOUT / target).exists()
        assert not anchor or anchor in anchors(target)
    assert page == "README.md" or f"({page})" in PAGES["README.md"]
