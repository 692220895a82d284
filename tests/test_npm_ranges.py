"""Setup actions' ranges, against the `semver` package that those actions use."""

import json
import os
import random
import re
import subprocess

from support.binaries import real

from tenv.fleet.clues.text import npm
from tenv.version import Version

ASK_NPM = """
const semver = require(process.argv[1]);
const [ranges, versions] = JSON.parse(require("fs").readFileSync(0, "utf8"));
const fitting = (range) => versions.filter((version) => semver.satisfies(version, range));
console.log(JSON.stringify(ranges.map((r) => semver.validRange(r) === null ? null : fitting(r))));
"""
NUMBERS = ((0, 1, 2), (0, 1, 5, 6, 15), (0, 1, 7))
LABELS = ("", "-alpha20240501", "-beta.2", "-rc1")
VERSIONS = [
    f"{a}.{b}.{c}{label}"
    for a in NUMBERS[0] for b in NUMBERS[1] for c in NUMBERS[2] for label in LABELS
]  # fmt: skip
SIGNS = ("", "", "=", "<", "<=", ">", ">=", "~", "~>", "^")
WRITTEN = [
    "~> 1.5", "<= 1.5", "=1.5", "1.1 - 1.5", "1.5.7 || 1.6", "*", "", "1.5 ||", "  >=1.1   <1.6 ",
    "1.5.7+build", "latest", ">= 1.5, < 1.7", "!= 1.5.7", "1.5.7.1", "01.5.7", "1.5-rc1", ">=", "1.5 -",
]  # fmt: skip


def partial(chance):
    parts = [str(chance.choice(each)) for each in NUMBERS][: chance.choice((1, 2, 2, 3, 3, 3))]
    if chance.random() < 0.2:
        parts[chance.randrange(len(parts))] = chance.choice("xX*")
    label = chance.choice(LABELS) if len(parts) == 3 and chance.random() < 0.3 else ""
    if re.fullmatch(r"0(\.0)*(\.[xX*].*)?", ".".join(parts)):
        return partial(chance)  # for pre-releases, npm's result at 0.0.0 depends on the spelling
    return chance.choice(("", "", "v")) + ".".join(parts) + label


def alternative(chance):
    if chance.random() < 0.2:
        return f"{partial(chance)} - {partial(chance)}"
    signs = chance.choices(SIGNS, k=chance.choice((1, 1, 2, 3)))
    return " ".join(sign + chance.choice(("", " ")) + partial(chance) for sign in signs)


def test_each_range_admits_what_npm_admits():
    chance = random.Random(1)
    ranges = WRITTEN + [
        chance.choice((" || ", "||")).join(
            alternative(chance) for _ in range(chance.choice((1, 1, 2)))
        )
        for _ in range(2000 * int(os.environ.get("TENV_TEST_ROUNDS", "1")))
    ]
    prefix = real("semver").parents[1]
    command = [prefix / "bin/node", "-e", ASK_NPM, prefix / "lib/node_modules/semver"]
    asked = json.dumps([ranges, VERSIONS]).encode()
    answers = json.loads(
        subprocess.run(command, input=asked, capture_output=True, check=True).stdout
    )
    assert sum(map(bool, answers)) > len(ranges) / 2
    versions = [Version.parse(each) for each in VERSIONS]
    for text, expected in zip(ranges, answers, strict=True):
        ours = npm.range_of(text)
        assert (ours and [str(each) for each in ours.filter(versions)]) == expected, text
