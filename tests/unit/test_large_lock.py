"""A large lock is read one entry at a time, with the same results."""

import pytest

from tenv.errors import TenvError
from tenv.project import lockfile
from tenv.tools import OPENTOFU, TERRAFORM

ENTRIES = "".join(f'# r{n}\n"r{n}" = {{ terraform = "1.{n % 7}.0" }}\n\n' for n in range(600))


def large(more=""):
    text = f'format = 1\n[roots]\n{ENTRIES}{more}\n[sha256.terraform."1.0.0"]\n"a.zip" = "00"\n'
    return text.replace("\n", "\r\n").encode()


def test_every_answer_is_that_of_the_whole_file():
    data = large("odd={tofu='1.9.1'}")
    lazy, whole = (lockfile.parse("/x", data, lazily=lazily) for lazily in (True, False))
    for root in ["r599", "r5", "odd", "none", *whole.roots]:
        for tool in (TERRAFORM, OPENTOFU):
            assert lazy.version_of(root, tool) == whole.version_of(root, tool)
    assert (lazy.roots, lazy.hashes) == (whole.roots, whole.hashes)
    assert [lazy.origin(f"r{n}").line for n in (5, 599, 300)] == [19, 1801, 904]


@pytest.mark.parametrize(
    ("more", "root", "phrase"),
    [
        ("<<<<<<< HEAD", "r1", "lock:1803: the lock has a merge conflict"),
        ('"r1" = { terraform = "1.9.8" }', "r1", "lock:1803: not valid TOML"),
        ('"z" = { terraform = "../x" }', "z", "lock:1803: '../x' is not an exact version"),
    ],
)
def test_a_fault_that_bears_on_the_root_is_found(more, root, phrase):
    with pytest.raises(TenvError, match=phrase):
        lockfile.parse("/x", large(more), lazily=True).version_of(root, TERRAFORM)


@pytest.mark.parametrize(
    "line",
    [
        '"r5" = ["version"] # 1.5.0',
        "r5 = ['version']",
        '  "r5" = ["version"]',
        '"r5"   = [\n"version",\n]',
    ],
)
def test_so_is_every_mark(line):
    data = large(f'[unconfirmed]\n# r5\n{line}\n"r50" = ["engine"]\n"none" = ["engine"]\n# r500\n')
    expected = {"r5": {"version"}, "r50": {"engine"}, "none": {"engine"}, "r500": set(), "x": set()}
    for root, mark in expected.items():
        assert lockfile.parse("/x", data, lazily=True).mark_of(root) == mark
    assert lockfile.parse("/x", data, lazily=True).copy().marks.keys() == {"r5", "r50", "none"}


def test_a_damaged_mark_is_not_taken_for_none():
    with pytest.raises(TenvError, match="lock:1803: each line under"):
        lockfile.parse("/x", large('[unconfirmed]\n"r5" = true'), lazily=True).mark_of("r5")
