"""TENV_GITHUB_OUTPUT. Its signals and exit statuses are in test_running.py."""

import os

import pytest
from support.binaries import linux_only, posix_only, python_program
from support.box import wait_until


@pytest.fixture(autouse=True)
def _capturing(either):
    either.env |= {"TENV_GITHUB_OUTPUT": "true", "GITHUB_OUTPUT": str(either.top / "outputs")}


def outputs(box):
    """As the runner reads them."""
    found, lines = [], iter((box.top / "outputs").read_text("utf-8").splitlines())
    for line in lines:
        name, _, marker = line.partition("<<")
        found.append(
            (name, "\n".join(iter(lines.__next__, marker))) if marker else tuple(line.split("="))
        )
    return found


def test_output_is_streamed_live_and_recorded(either):
    source = "import sys\nprint('first', flush=True)\nprint(input())\nprint('oops', file=sys.stderr)\nsys.exit(2)"
    either.put("tofu", "1.9.1", content=python_program(source))
    process = either.start("tofu", "plan")
    assert process.stdout.readline().strip() == b"first"
    assert either.finish(process, "exitcode=0\n") == (2, "exitcode=0\n", "oops\n")
    assert outputs(either) == [
        ("stdout", "first\nexitcode=0"),
        ("stderr", "oops"),
        ("exitcode", "2"),
    ]


def test_what_is_recorded_is_capped_and_what_is_shown_is_not(either):
    either.put("tofu", "1.9.1", content=python_program("print('start' + 'x' * 3_000_000 + 'end')"))
    assert len(either.run("tofu", "plan").ok().out) == 3_000_009
    kept = dict(outputs(either))["stdout"]
    assert kept.startswith("start") and kept.endswith("end") and "[tenv left out" in kept
    assert len(kept) < 250_000


@posix_only
def test_only_the_outermost_call_records_and_a_daemon_does_not_hold_it_up(either):
    either.put("tofu", "1.9.1")
    either.put("terramate", "0.17.2", content="#!/bin/sh\ntofu plan\ncat <&0 &\n")
    either.run("terramate", "run").ok()
    assert outputs(either) == [
        ("stdout", "OpenTofu v1.9.1\nplan"),
        ("stderr", ""),
        ("exitcode", "0"),
    ]


@linux_only
def test_killing_the_shim_kills_the_tool(either):
    either.put("tofu", "1.9.1", content="#!/bin/sh\necho $$\nexec sleep 100\n")
    process = either.start("tofu", "apply")
    tool = f"/proc/{int(process.stdout.readline())}"
    wait_until(
        lambda: (
            os.path.exists(f"/proc/{process.pid}/task")
            and len(os.listdir(f"/proc/{process.pid}/task")) > 1
        )
    )
    process.kill()
    assert either.finish(process).status == -9
    wait_until(lambda: not os.path.exists(f"{tool}/cwd"), 20)
