"""What scripts written for the Go tenv rely on: each flag, variable and parsed line.

Those of remotes are in test_remotes.py and test_credentials.py.
"""

import datetime
import json
import os

import pytest
from support.binaries import TITLES, posix_only, stand_in
from support.site import HERE, Signer

from tenv import __version__

TODAY = str(datetime.date.today())
OTHER_PLATFORM = HERE.partition("_")[0] + "_386"


@pytest.fixture(autouse=True)
def _scene(box, site):
    box.put("tofu", "1.6.0", "1.6.1", "1.7.0")
    box.put("terraform", "1.5.7")
    site.publish_all("tofu", "1.6.1", "1.6.2", "1.9.0-rc1")
    site.publish("tofu", "1.8.0", platforms=[HERE, OTHER_PLATFORM])
    stranger = Signer()
    site.publish("tofu", "1.8.1").seal(stranger)
    box.write({"stranger.asc": stranger.public_key})
    site.publish("tofu", "1.8.2").sums.write_text("0" * 64 + "  other")


def receipt(version, field, expected):
    return lambda box, _: (
        json.loads((box.binary("tofu", version).parent / "receipt.json").read_text())[field]
        == expected
    )


def prints(text):
    return lambda _, result: result[:2] == (0, text)


def says(text, status=0):
    return lambda _, result: result.status == status and text in result.err


def wrote(path, text):
    return lambda box, result: result.status == 0 and (box.top / path).read_text() == text


def installed(*versions):
    return lambda box, result: result.status == 0 and box.installed("tofu") == list(versions)


def exists(pattern, expected=True):
    return lambda box, result: result.status == 0 and any(box.top.glob(pattern)) == expected


def silent(_, result):
    return (result.status, result.err) == (0, "")


def detects(version):
    return prints(f"OpenTofu {version} will be run from this directory.\n")


DEFAULT = "home/.tenv/OpenTofu/version"
AT_FIRST = ("1.6.0", "1.6.1", "1.7.0")

# The command, with {} for the setting; its spellings; and what holds only with the setting.
EFFECTS = [
    ("tenv {} tofu install 1.8.0", ["-q", "--quiet", "TENV_QUIET=true", "TENV_LOG=off", "TENV_LOG=error", "TENV_LOG=warn"], silent),
    ("tenv tofu install 1.8.0 {}", ["-q"], silent),
    ("tenv tofu {} install 1.8.0", ["-v", "--verbose", "TENV_LOG=trace", "TENV_LOG=debug"], says("fetching http")),
    ("tenv tofu install 1.8.0 {}", ["-r x", "--root-path x", "TENV_ROOT=x", "TOFUENV_ROOT=x", "TFENV_ROOT=x"], exists("project/x/OpenTofu/1.8.0")),
    ("tenv {} tofu list", ["-r x"], prints("")),
    ("tenv tofu list {}", ["-h", "--help"], lambda _, result: result.out.startswith("Usage: tenv tofu list")),
    ("tenv {}", ["--version", "version"], prints(f"tenv version v{__version__}\n")),
    ("tenv tofu install 1.8.0 {}", ["-a 386", "--arch 386", "TENV_ARCH=386", "TOFUENV_ARCH=386", "TFENV_ARCH=386"], receipt("1.8.0", "platform", OTHER_PLATFORM)),
    ("tenv tofu install 1.8.1 {}", ["-k stranger.asc", "--key-file stranger.asc", "TOFUENV_OPENTOFU_PGP_KEY=stranger.asc"], says("PGP signature")),
    ("tenv tofu install -q 1.8.1 {}", ["-s", "--skip-signature", "TENV_VALIDATION=sha"], says("skips its signature\n")),
    ("tenv tofu install -q 1.8.2 {}", ["--skip-sha", "TENV_VALIDATION=none"], says("skips its signature and checksum")),
    ("tenv tofu use -i 1.8.1 {}", ["-s", "-k stranger.asc"], installed(*AT_FIRST, "1.8.1")),
    ("tenv tofu use 1.8.0 {}", ["-i", "--install", "TENV_AUTO_INSTALL=true", "TOFUENV_AUTO_INSTALL=1", "TFENV_AUTO_INSTALL=t"], installed(*AT_FIRST, "1.8.0")),
    ("TENV_AUTO_INSTALL=true tenv tofu use 1.8.0 {}", ["-n", "--no-install"], says("is not installed")),
    ("TFENV_AUTO_INSTALL=true tenv tofu use 1.8.0 {}", ["TENV_AUTO_INSTALL=false"], installed(*AT_FIRST)),
    ("tenv tofu use 1.6 {}", ["-f", "--force-remote", "TENV_FORCE_REMOTE=true", "TOFUENV_FORCE_REMOTE=true", "TFENV_FORCE_REMOTE=true"], wrote(DEFAULT, "1.6.2\n")),
    ("tenv tofu use 1.6 {}", ["-w", "--working-dir"], exists("project/.opentofu-version")),
    ("TOFUENV_TOFU_VERSION=1.8.0 tenv tofu detect {}", ["-i", "TENV_AUTO_INSTALL=true"], detects("1.8.0")),
    ("TOFUENV_TOFU_VERSION=1.8.0 TENV_AUTO_INSTALL=true tenv tofu detect {}", ["-n"], says("is not installed", 1)),
    ("TOFUENV_TOFU_VERSION=1.6 tenv tofu detect -i {}", ["-f"], detects("1.6.2")),
    ("TOFUENV_TOFU_VERSION=1.6 TENV_AUTO_INSTALL=true tofu {}", ["TENV_FORCE_REMOTE=true"], prints("OpenTofu v1.6.2\n")),
    ("tenv tofu detect {}", ["--no-fallback"], says("no variable, pin or default", 1)),
    ("tenv tofu list {}", ["-d", "--descending"], prints("  1.7.0 (never used)\n  1.6.1 (never used)\n  1.6.0 (never used)\n")),
    ("tenv tofu list-remote {}", ["-d", "--descending"], lambda _, result: result.out.startswith("1.9.0-rc1\n")),
    ("tenv tofu list-remote {}", ["-s", "--stable"], prints("1.6.1 (installed)\n1.6.2\n1.8.0\n1.8.1\n1.8.2\n")),
    ("tenv tofu uninstall but-last {}", ["-y", "--yes"], installed("1.7.0")),
    ("tenv tofu uninstall 1.6.0 {}", ["--dry-run"], installed(*AT_FIRST)),
    ("tofu {}", ["TENV_SKIP_LAST_USE=true"], exists("home/.tenv/*/*/last-use.txt", False)),
    ("tenv tofu install 1.8.0 {}", ["TENV_LOCK_PATH=locks"], exists("project/locks/OpenTofu-1.8.0.lock")),
    ("TENV_ENGINE=terraform tofu plan {}", ["TOFUENV_AGNOSTIC_PROXY=true"], prints("Terraform v1.5.7\nplan\n")),
    ("TENV_ENGINE=tofu terraform plan {}", ["TFENV_AGNOSTIC_PROXY=true"], prints("OpenTofu v1.7.0\nplan\n")),
]  # fmt: skip


def run_line(box, line):
    words = line.split()
    env = dict(word.split("=") for word in words if "=" in word)
    return box.run(*(word for word in words if "=" not in word), env=env)


@pytest.mark.parametrize(
    ("line", "effect"),
    [
        pytest.param(line.format(each), effect, id=line.format(each))
        for line, spellings, effect in EFFECTS
        for each in spellings
    ],
)
def test_each_setting_has_its_effect(box, line, effect):
    result = run_line(box, line)
    assert effect(box, result), result


@pytest.mark.parametrize(
    ("line", "effect"),
    [pytest.param(line, effect, id=f"{line} {s[0]}") for line, s, effect in EFFECTS],
)
def test_and_not_without_it(box, line, effect):
    assert not effect(box, run_line(box, line.format("")))


@pytest.mark.parametrize(
    ("tool", "names", "variable"),
    [
        ("tofu", ("tofu", "opentofu"), "TOFUENV_TOFU_VERSION"),
        ("terraform", ("tf", "terraform"), "TFENV_TERRAFORM_VERSION"),
        ("terragrunt", ("tg", "terragrunt"), "TG_VERSION"),
        ("terramate", ("tm", "terramate"), "TM_VERSION"),
        ("atmos", ("at", "atmos"), "ATMOS_VERSION"),
    ],
)
def test_each_tool_s_names_and_version_variables(box, tool, names, variable):
    box.put(tool, "2.0.0", "2.1.0", "2.2.0")
    line = f"{TITLES[tool]} 2.1.0 will be run from this directory.\n"
    for name in names:
        assert box.tenv(name, "detect", "-q", env={variable: "2.1.0"}) == (0, line, "")
    for suffix, value in (("DEFAULT_VERSION", "2.1"), ("DEFAULT_CONSTRAINT", "< 2.2")):
        assert (
            box.tenv(tool, "detect", env={variable.replace("VERSION", suffix): value}).out == line
        )


def test_the_lines_of_list_use_reset_and_constraint(box):
    box.tenv("tofu", "use", "1.6").ok()
    assert box.tenv("tofu", "list", "-q").out == (
        "  1.6.0 (never used)\n* 1.6.1 (never used, set by ~/.tenv/OpenTofu/version)\n  1.7.0 (never used)\n"
    )
    box.run("tofu").ok()
    assert box.tenv("tofu", "list", "--json").json()[1] == {
        "version": "1.6.1",
        "binary": "~/.tenv/OpenTofu/1.6.1/tofu",
        "default": True,
        "last_used": TODAY,
    }
    box.tenv("tofu", "reset").ok()
    assert f"\n  1.6.1 (used {TODAY})\n" in box.tenv("tofu", "list").out
    box.tenv("tofu", "constraint", "< 1.6.1").ok()
    assert box.tenv("tofu", "which") == (0, "~/.tenv/OpenTofu/1.6.0/tofu\n", "")
    box.tenv("tofu", "constraint", "soon").fails("is not a constraint")
    box.tenv("tofu", "constraint").ok()
    assert box.tenv("tofu", "which", "--json").json()["version"] == "1.7.0"


def test_use_keeps_a_pin_s_comments_and_says_what_still_wins(box):
    box.write({".opentofu-version": "# not 1.6.0\r\n1.6.0 # 1.6.0\r\n".encode("utf-16")})
    box.tenv("tofu", "use", "-w", "latest").ok()
    assert (
        box.project / ".opentofu-version"
    ).read_bytes() == "# not 1.6.0\r\n1.7.0 # 1.6.0\r\n".encode("utf-16")
    assert (
        "in this directory OpenTofu 1.7.0 still runs" in box.tenv("tofu", "use", "1.6.0").ok().err
    )
    assert "both engines are pinned here" in box.tenv("tf", "use", "-w", "1.5.7").ok().err


@pytest.mark.parametrize(
    ("what", "answer", "left"),
    [
        ("1.6.0", "", ["1.6.1", "1.7.0"]),
        ("1.6.9", "", AT_FIRST),
        ("< 1.7", "y\n", ["1.7.0"]),
        ("< 1.7", "n\n", AT_FIRST),
        ("all", "", AT_FIRST),
        ("all", "Y\r\n", []),
        ("but-last", "y", ["1.7.0"]),
        ("not-used-for:14d", "y\n", ["1.7.0"]),
        ("not-used-for:2m", "y\n", ["1.6.1", "1.7.0"]),
        ("not-used-since:2024-06-30", "y\n", ["1.6.1", "1.7.0"]),
    ],
)
def test_uninstall_s_selectors(box, what, answer, left):
    last_month = datetime.date.today() - datetime.timedelta(days=30)
    days = {"1.6.0": "2024-06-29", "1.6.1": str(last_month), "1.7.0": TODAY}
    box.write({f"OpenTofu/{version}/last-use.txt": day for version, day in days.items()}, box.root)
    assert box.tenv("tofu", "uninstall", what, stdin=answer).ok().out == ""
    assert sorted(os.listdir(box.root / "OpenTofu")) == list(left)


def test_mistakes_get_the_nearest_match_or_the_cause(box):
    assert (
        "is not installed; did you mean 1.6.1?" in box.tenv("tofu", "uninstall", "1.6.11").ok().err
    )
    box.tenv("tofu", "uninstall", "not-used-for:soon").fails("is not an age")
    box.tenv("tofu", "uninstall", "latest").fails("does not say what to uninstall")
    box.tenv("tofu", "uninstall").fails("needs a terminal", status=2)
    box.tenv("tofu", "instal").fails("Did you mean 'install'?", status=2)
    box.tenv("terrafrom").fails("Did you mean 'terraform'?", status=2)
    box.tenv("list").fails("Did you mean 'tenv TOOL list'?", status=2)
    box.tenv("tofu", "use", "1.6.0", env={"TENV_AUTO_INSTALL": "maybe"}).fails(
        "set it to true or false"
    )


def test_help(box):
    assert box.tenv() == box.tenv("help") == box.tenv("--help").ok()
    assert box.tenv("help", "opentofu", "use").out.startswith(
        "Usage: tenv opentofu use [OPTIONS] REQUEST"
    )


def test_update_path(box):
    env = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_PATH": box.top / "path",
        "PATH": os.pathsep.join(["/x", str(box.root / "bin")]),
    }
    assert box.tenv("update-path", env=env) == (0, f"~/.tenv/bin{os.pathsep}/x\n", "")
    assert (box.top / "path").read_text() == f"{box.root / 'bin'}\n"


def test_exec_runs_one_version_once_and_keeps_the_guard(box):
    box.write({".opentofu-version": "1.7.0"})
    assert box.tenv("tofu", "exec", "1.6", "--", "plan", "-q", "--help") == (
        0,
        "OpenTofu v1.6.1\nplan\n-q\n--help\n",
        "",
    )
    box.tenv("tofu", "exec", "1.8.0", "--", "plan").refused("run `tenv tofu install 1.8.0`")
    box.tenv("tf", "exec", "1.5.7", "--", "apply").refused("is refused")


@posix_only
def test_link_adopts_a_binary_or_all_of_tfenv_s(box):
    tfenv = box.home / ".tfenv"
    for name, content in {
        "versions/1.3.9/terraform": stand_in("terraform", "1.3.9"),
        "versions/mislabelled/terraform": stand_in("terraform", "1.4.6"),
        "bin/terraform": b"#!/bin/sh\nexec $TFENV_ROOT/bin/tfenv exec\n",
    }.items():
        box.write({name: content}, tfenv)
        (tfenv / name).chmod(0o755)
    box.tenv("tf", "link", tfenv).ok()
    assert box.installed("terraform") == ["1.3.9", "1.4.6", "1.5.7"]
    box.tenv("tofu", "link", tfenv / "versions/1.3.9/terraform").fails("is Terraform, not OpenTofu")
    box.tenv("tf", "link", tfenv / "bin/terraform").fails("is a shim of tfenv")
    box.tenv("tf", "link", box.root / "bin/terraform").fails("is a shim of tenv")
    box.run("rm", "-r", tfenv)
    assert (
        box.version_of("terraform", env={"TFENV_TERRAFORM_VERSION": "1.4.6"}) == "Terraform v1.4.6"
    )


@pytest.mark.parametrize("command", ["list", "detect", "which", "list -v", "detect --no-install"])
def test_the_quick_commands_load_no_http_or_rendering_library(box, command):
    lines = (
        box.tenv("tofu", *command.split(), env={"PYTHONPROFILEIMPORTTIME": "1"})
        .ok()
        .err.splitlines()
    )
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "tenv" in loaded and loaded.isdisjoint({"httpx", "rich", "questionary", "ssl", "yaml"})
