"""Atmos can download and run another version of itself. It must stay on the one that tenv chose."""

import pytest
from support.binaries import python_program

# What Atmos does with `version.use` and its variables, by its own order.
ATMOS = """
import os
names = ("ATMOS_VERSION_USE", "ATMOS_USE_VERSION", "ATMOS_VERSION")
wanted = next(filter(None, map(os.environ.get, names)), "the one in atmos.yaml")
print("VERSION" if wanted == "VERSION" else f"downloads {wanted}")
"""


def use(version):
    return f"version:\n  use: {version}\n"


@pytest.fixture(autouse=True)
def _installed(box):
    for version in ("1.210.0", "1.220.0", "1.230.0"):
        box.put("atmos", version, content=python_program(ATMOS.replace('"VERSION"', repr(version))))


@pytest.mark.parametrize(
    ("files", "arguments", "env", "expected"),
    [
        ({"atmos.yaml": use("1.210.0")}, [], {}, "1.210.0"),
        ({"atmos.yaml": use("latest")}, [], {}, "1.230.0"),
        ({"atmos.yaml": use("1.210.0"), ".atmos-version": "1.220.0"}, [], {}, "1.220.0"),
        ({"atmos.yaml": use("1.210.0")}, [], {"ATMOS_VERSION": "< 1.230"}, "1.220.0"),
        ({}, [], {"ATMOS_VERSION": "1.210.0", "ATMOS_USE_VERSION": "1.220"}, "1.220.0"),
        ({}, ["--use-version=1.210.0"], {"ATMOS_VERSION_USE": "1.220.0"}, "1.210.0"),
        ({"c/atmos.yaml": use("1.210.0")}, ["--config-path", "c"], {}, "1.210.0"),
        ({"c/atmos.yaml": use("1.210.0")}, [], {"ATMOS_CLI_CONFIG_PATH": "c"}, "1.210.0"),
        ({"../home/.atmos/atmos.yaml": use("1.210.0")}, [], {}, "1.210.0"),
    ],
)
def test_what_atmos_would_switch_to_is_what_runs(box, files, arguments, env, expected):
    box.write(files)
    assert box.version_of("atmos", "list", *arguments, env=env) == expected


def test_what_only_atmos_could_download_is_refused(box):
    box.run("atmos", "list", "--use-version", "latest").refused("give an exact version")
    box.write({"atmos.yaml": use("pr:2041")})
    box.run("atmos", "list").refused("atmos.yaml:2: 'pr:2041' is an unreleased build")
