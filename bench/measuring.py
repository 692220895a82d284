"""Timing commands against each other, and printing the ratios."""

import json
import shlex
import statistics
import sys
from pathlib import Path

from support.binaries import real

BARE = shlex.join([sys.executable, "-I", "-S", "-c", "pass"])
NOTHING = Path("/usr/bin/true").read_bytes()
PEAK = "import os, subprocess as s, sys; print(os.wait4(s.Popen(sys.argv[1:]).pid, 0)[2][2])"
ROUNDS = 9
LONGEST_TURN = 3


def medians(box, commands, runs, cwd=".", rounds=ROUNDS):
    """Seconds for each command, or (command, preparation). They take turns, to share any drift."""
    pairs = [each if isinstance(each, tuple) else (each, "true") for each in commands]
    times = [[] for _ in pairs]
    if runs > LONGEST_TURN:  # a machine's speed can change within a second
        runs, rounds = LONGEST_TURN, rounds * runs // LONGEST_TURN
    report = box.top / "times.json"
    for _ in range(rounds):
        arguments = ["-N", "--warmup=1", f"--runs={runs}", f"--export-json={report}"]
        arguments += [f"--prepare={preparation}" for _, preparation in pairs]
        box.run(real("hyperfine"), *arguments, *(command for command, _ in pairs), cwd=cwd).ok()
        for kept, result in zip(times, json.loads(report.read_text())["results"], strict=True):
            kept.extend(result["times"])
    return [statistics.median(each) for each in times]


def forgetting(box):
    """The command that makes the next call a first one."""
    return f"find {box.home} -path '*/decisions/*' -delete"


def row(name, value, target=None, detail=""):
    verdict = "" if target is None else f"{'holds' if value <= target else 'MISSED'} ({target})"
    print(f"{name:<52}{value:8.2f}  {verdict:<14}{detail}", flush=True)
    return target is None or value <= target
