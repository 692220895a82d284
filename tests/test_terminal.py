"""Completion in the real shells; menus, progress and colour on a real terminal."""

import pytest
from support.binaries import WINDOWS, posix_only, real, system_program
from support.box import TENV

pytestmark = posix_only
if not WINDOWS:
    import pexpect

DOWN, ENTER = "\x1b[B", "\r"


@pytest.fixture(autouse=True)
def _scene(box, site):
    box.put("tofu", "1.6.1", "1.9.1")
    box.put_on_path("tenv", TENV)


def spawn(box, program, *arguments, **env):
    env = box.env | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "LANG": "C.UTF-8"} | env
    return pexpect.spawn(
        str(program),
        list(arguments),
        env=env,
        cwd=box.project,
        encoding="utf-8",
        timeout=60,
        dimensions=(40, 160),
    )


def ended(child):
    child.expect(pexpect.EOF)
    child.close()
    return child.exitstatus


@pytest.mark.parametrize(
    ("shell", "flags", "setup"),
    [
        ("bash", ["--norc"], 'eval "$(tenv completion bash)"'),
        ("zsh", ["-f"], 'autoload -U compinit; compinit -u; eval "$(tenv completion zsh)"'),
    ],
)
def test_pressing_tab(box, site, shell, flags, setup):
    if "(3." in box.run(system_program(shell), "--version").out.replace("version ", "(")[:20]:
        pytest.skip("completion needs bash 4.4")
    child = spawn(box, system_program(shell), *flags)
    child.sendline(f"{setup}; echo ready$((1+1))")
    child.expect("ready2")
    child.send("tenv opentofu us\t")
    child.send(" 1.9\t\r")
    child.expect("wrote 1.9.1 to")
    child.sendline("history -3 || history 3; exit")
    child.expect(r"use +1\.9\.1")
    child.close()
    assert site.requests == []


def test_fish(box, site):
    script = (
        "tenv completion fish | source; complete -C 'tenv tofu uninstall '; complete -C 'tenv doc'"
    )
    words = [
        line.split("\t")[0]
        for line in box.run(system_program("fish"), "-c", script).ok().out.splitlines()
    ]
    assert (sorted(words), site.requests) == (["1.6.1", "1.9.1", "doctor"], [])


def test_powershell(box, site):
    script = """
        tenv completion powershell | Out-String | Invoke-Expression
        foreach ($line in 'tenv tofu use ', 'tenv doc') {
            (TabExpansion2 $line $line.Length).CompletionMatches.CompletionText
        }"""
    pwsh = real("pwsh")
    env = {
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
        "POWERSHELL_UPDATECHECK": "Off",
        "DOTNET_ROOT": pwsh.parents[1] / "lib/dotnet",
    }
    result = box.run(
        pwsh,
        "-NoProfile",
        "-Command",
        script,
        env=env | {"PATH": f"{box.env['PATH']}:{pwsh.parent}"},
    )
    assert (sorted(result.ok().out.split()), site.requests) == (["1.6.1", "1.9.1", "doctor"], [])


def answer(child, question, keys):
    child.expect(question)
    child.send(keys)


def test_the_menu_installs_a_filtered_version_with_a_progress_bar(box, site):
    site.publish_all("terraform", "1.5.7", "1.9.8", "1.10.5")
    child = spawn(box, TENV)
    answer(child, "Which tool", "terraf" + ENTER)
    answer(child, "What to do with Terraform", ENTER)
    answer(child, "Install which", "1.5" + ENTER)
    child.expect("terraform_1.5.7_")
    assert (ended(child), box.installed("terraform")) == (0, ["1.5.7"])


def test_the_menu_sets_a_default(box):
    child = spawn(box, TENV, "tofu")
    answer(child, "What to do", DOWN + ENTER)
    answer(child, "Which version", DOWN + ENTER)
    assert (ended(child), box.version_of("tofu")) == (0, "OpenTofu v1.6.1")


def test_bare_uninstall_removes_what_is_marked_and_ctrl_c_removes_nothing(box):
    child = spawn(box, TENV, "tofu", "uninstall")
    answer(child, "Remove which", " \x03")
    assert (ended(child), box.installed("tofu")) == (130, ["1.6.1", "1.9.1"])
    child = spawn(box, TENV, "tofu", "uninstall")
    answer(child, "Remove which", " " + ENTER)
    assert (ended(child), box.installed("tofu")) == (0, ["1.6.1"])


def test_colour_obeys_no_color(box):
    assert "\x1b[32m" in spawn(box, TENV, "doctor").read()
    assert "\x1b[" not in spawn(box, TENV, "doctor", NO_COLOR="1").read()
