"""The shim is invisible, with either launcher and on either path."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.binaries import linux_only, posix_only, python_program, stand_in
from support.box import requires, settle, wait_until
from support.states import plan


def twice(box, *arguments, **options):
    """The second call repeats a saved decision where the launcher is native."""
    settle()
    first, second = (box.run(*arguments, **options) for _ in range(2))
    assert first == second
    return second


def as_tofu(box, content):
    box.put("tofu", "1.6.1", content=content)
    box.write({".opentofu-version": "1.6.1"})


def test_arguments_and_input_arrive_as_they_were(either):
    as_tofu(either, python_program("import sys; print(ascii(sys.argv[1:]), sys.stdin.read())"))
    arguments = ["plan", "", "a b", "*", "$HOME", "--", "-var=é"]
    assert twice(either, "tofu", *arguments, stdin="yes").ok().out.replace("\\", "/") == (
        f"{arguments!a} yes\n".replace("\\", "/")
    )


@posix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
@pytest.mark.parametrize("send", ["kill", "killpg"])
@pytest.mark.parametrize("captures", [False, True])
def test_the_tool_gets_exactly_one_signal(either, name, send, captures):
    source = f"""
import os, signal, time
seen = []
signal.signal(signal.{name}, lambda *_: seen.append(1))
print(os.getpid(), flush=True)
while not seen:
    time.sleep(0.01)
time.sleep(0.2)
print(len(seen))
"""
    as_tofu(either, python_program(source))
    env = {"TENV_GITHUB_OUTPUT": str(captures), "GITHUB_OUTPUT": either.top / "outputs"}
    process = either.start("tofu", "apply", env=env, start_new_session=True)
    assert (int(process.stdout.readline()) == process.pid) != captures
    getattr(os, send)(process.pid, getattr(signal, name))
    assert either.finish(process) == (0, "1\n", "")


@posix_only
@pytest.mark.parametrize("captures", [False, True])
def test_a_signal_that_the_caller_ignores_is_the_tool_s_to_heed_or_not(either, captures):
    source = """
import signal, sys, time
signal.signal(signal.SIGINT, lambda *_: sys.exit(3))
print(flush=True)
time.sleep(20)
"""

    def ignore():
        for number in (signal.SIGHUP, signal.SIGINT):
            signal.signal(number, signal.SIG_IGN)

    as_tofu(either, python_program(source))
    env = {"TENV_GITHUB_OUTPUT": str(captures), "GITHUB_OUTPUT": either.top / "outputs"}
    process = either.start("tofu", "apply", env=env, preexec_fn=ignore)
    process.stdout.readline()
    process.send_signal(signal.SIGHUP)
    process.send_signal(signal.SIGINT)
    assert either.finish(process) == (3, "", "")


@linux_only
def test_a_signal_is_forwarded_whichever_thread_gets_it(box):
    as_tofu(box, python_program("import time; print(flush=True); time.sleep(20)"))
    env = {"TENV_GITHUB_OUTPUT": "true", "GITHUB_OUTPUT": box.top / "outputs"}
    process = box.start("tofu", "apply", env=env)
    process.stdout.readline()
    main = f"/proc/{process.pid}/task/{process.pid}"
    wait_until(lambda: Path(main, "stat").read_text().rpartition(") ")[2].startswith("S"))
    other = next(name for name in os.listdir(os.path.dirname(main)) if name != str(process.pid))
    os.kill(int(other), signal.SIGTERM)
    assert box.finish(process) == (-signal.SIGTERM, "", "")


@pytest.mark.parametrize(
    "status", [0, 1, 2, pytest.param(-9, marks=posix_only), pytest.param(-15, marks=posix_only)]
)
@pytest.mark.parametrize("captures", [False, True])
def test_the_exit_status_is_the_tool_s(either, status, captures):
    ending = f"os._exit({status})" if status >= 0 else f"os.kill(os.getpid(), {-status})"
    as_tofu(either, python_program(f"import os; {ending}"))
    env = {"GITHUB_ACTIONS": "true", "GITHUB_OUTPUT": either.top / "outputs"}
    env["TENV_GITHUB_OUTPUT"] = str(captures)
    assert twice(either, "tofu", "plan", env=env) == (status, "", "")
    assert (either.top / "outputs").exists() == captures


def test_stdout_holds_only_the_tool_s_bytes_after_an_auto_install(either, site):
    site.publish("tofu", "1.6.1")
    either.write({"v.tf": requires("~> 1.6.0")})
    assert either.run("tofu", "output", "-json", env={"TENV_AUTO_INSTALL": "true"}) == (
        0,
        "OpenTofu v1.6.1\noutput\n-json\n",
        "tenv: installed OpenTofu 1.6.1 (verified: PGP signature and SHA-256)\n",
    )


@linux_only
@pytest.mark.parametrize(
    "variables",
    [
        {},
        {b"TF_VAR_my-name": b"x", b"RAW\xff": b"\xfe\xfd", b"EMPTY": b""},
        {b"LC_CTYPE": b"C"},
        {b"LC_CTYPE": b"C.UTF-8"},
        {b"LANG": b"no_SUCH.locale", b"PYTHONPATH": b".", b"PYTHONHOME": b"/nowhere"},
    ],
)
@pytest.mark.parametrize("installs", [False, True])
def test_the_environment_arrives_as_it_was(either, site, variables, installs):
    program = Path(shutil.which("env")).read_bytes()
    either.write(
        {".opentofu-version": "1.6.1", "os.py": "raise SystemExit(9)", "tenv/__init__.py": "1/0"}
    )
    if installs:
        site.publish("tofu", "1.6.1", program)
        needed = site.variables | {
            "TENV_AUTO_INSTALL": "true",
            "TENV_QUIET": "1",
            "HOME": str(either.home),
        }
        variables = variables | {os.fsencode(k): os.fsencode(v) for k, v in needed.items()}
    else:
        either.put("tofu", "1.6.1", content=program)
    for _ in range(3):
        result = subprocess.run(
            [either.root / "bin/tofu", "-0"],
            env=variables,
            cwd=either.project,
            capture_output=True,
            check=True,
        )
        assert (result.stdout, result.stderr) == (
            b"".join(b"%b=%b\0" % each for each in variables.items()),
            b"",
        )
        settle()


@linux_only
@pytest.mark.parametrize("ignored", ["", "INT HUP", "PIPE XFSZ"])
def test_signal_dispositions_and_descriptors_are_the_caller_s(either, ignored):
    if either.launcher == "python" and "PIPE" in ignored:
        pytest.skip("only the native launcher can see these before Python changes them")
    as_tofu(either, "#!/bin/sh\nls /proc/self/fd; exec grep -E 'Sig(Ign|Blk)' /proc/self/status\n")
    prefix = f"trap '' {ignored}; " * bool(ignored) + "exec 7</dev/null; "
    direct = either.run("sh", "-c", prefix + str(either.binary("tofu", "1.6.1")))
    assert twice(either, "sh", "-c", prefix + "tofu plan") == direct.ok()


@posix_only
def test_a_closed_pipe_ends_the_tool_quietly(either):
    as_tofu(either, "#!/bin/sh\nexec yes\n")
    assert twice(either, "bash", "-c", "tofu show | head -1; echo ${PIPESTATUS[0]}") == (
        0,
        "y\n141\n",
        "",
    )


@linux_only
def test_a_read_only_store_with_no_home_and_an_unknown_user_runs_silently(either):
    as_tofu(either, None)
    either.run("chmod", "-R", "a-w", either.root).ok()
    # In a user namespace with no mapping, we are an unknown user with no privileges at all.
    if either.run("unshare", "--user", "true").status:
        pytest.skip("user namespaces are not allowed here")
    command = ("unshare", "--map-user=54321", "env", "-i", either.root / "bin/tofu")
    assert twice(either, *command) == (0, "OpenTofu v1.6.1\n", "")
    assert not (either.binary("tofu", "1.6.1").parent / "last-use.txt").exists()
    either.run("chmod", "-R", "u+w", either.root).ok()


def test_atmos_sees_the_exact_version(either):
    either.put(
        "atmos",
        "1.200.0",
        "1.201.3",
        content=python_program("import os; print(os.environ.get('ATMOS_VERSION'))"),
    )
    assert twice(either, "atmos", "version", env={"ATMOS_VERSION": "~> 1.200"}) == (
        0,
        "1.201.3\n",
        "",
    )
    assert twice(either, "atmos", "version") == (0, "None\n", "")


def test_system_is_the_next_program_that_is_no_shim(either):
    either.write({".terraform-version": "system"})
    either.run("terraform", "plan").refused("PATH has only shims")
    either.put_on_path("terraform", stand_in("terraform", "0.9.9"))
    assert twice(either, "terraform").out == "Terraform v0.9.9\n"


@posix_only
def test_a_loop_through_another_manager_s_shim_ends(either):
    either.write({".terraform-version": "system"})
    either.put_on_path("terraform", f'#!/bin/sh\nexec {either.root}/bin/terraform "$@"\n')
    either.run("terraform", "plan").refused("keep calling each other")


@posix_only
def test_a_damaged_binary_gets_the_same_message_each_time(either):
    as_tofu(either, b"\x7fELF")
    twice(either, "tofu", "plan").refused(
        "cannot run ~/.tenv/OpenTofu/1.6.1/tofu", "install it again"
    )


@posix_only
def test_a_shim_works_through_a_link(either):
    as_tofu(either, None)
    (either.programs / "t").symlink_to(either.root / "bin/tofu")
    assert twice(either, "t").out == "OpenTofu v1.6.1\n"


def test_writing_state_with_no_version_asked_for_gets_one_warning(either):
    either.put("tofu", "1.6.1")
    assert twice(either, "tofu", "apply").err == ""
    either.put("tofu", "1.9.1", "1.10.0-rc1")
    assert twice(either, "tofu", "state", "list").err == ""
    assert twice(either, "tofu", "state", "rm", "x") == (
        0,
        "OpenTofu v1.9.1\nstate\nrm\nx\n",
        "tenv: warning: nothing asks for a version of OpenTofu, so the newest installed, 1.9.1, "
        "may write this state; pin one with `tenv tofu use -w VERSION`\n",
    )


@posix_only
@pytest.mark.parametrize("command", ["init", "apply", "apply tfplan"])
def test_the_shim_loads_little_and_only_the_standard_library(box, command):
    box.write({"tfplan": plan("1.9.8", "terraform")})
    box.put("terraform", "1.9.8")
    box.write({"v.tf": requires(">= 1.5") + 'module "m" { source = "./m" }\n', "m/v.tf": ""})
    script = box.root / "libexec/launcher.py"
    start = (
        script,
        "1",
        box.root / "bin/terraform",
        box.home / "cache/slot",
        "",
        "",
        *command.split(),
    )
    lines = box.run(sys.executable, "-I", "-S", "-X", "importtime", *start).ok().err.splitlines()
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines[1:]}
    assert loaded - sys.stdlib_module_names == {"tenv"}
    assert loaded.isdisjoint({"re", "enum", "typing", "json", "pathlib", "dataclasses", "socket"})
