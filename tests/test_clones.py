"""A folder of clones that each have a lock, and a folder with no root at all."""

import pytest
from support.asking import lock_text
from support.box import requires
from support.estates import versions


@pytest.fixture(params=["plain", "in a repository"])
def folder(request, box, site):
    site.publish_all("terraform", "1.5.7", "1.9.8")
    site.publish_all("tofu", "1.8.3", "1.9.1")
    box.write({"one/tenv.lock": lock_text(**{".": "terraform 1.5.7"}), "one/variables.tf": ""})
    box.write({"two/tenv.lock": lock_text(a="tofu 1.8.3", b="tofu 1.9.1"), "two/.gitignore": "x"})
    box.write({f"two/{name}/main.tf": requires(">= 1.6") for name in ("a", "b", "x")})
    for clone in ["one", "two"] + ["."] * (request.param != "plain"):
        box.git("init", "-q", clone)
    return box


def test_scan_and_state_cover_each_clone_as_it_is_alone(folder):
    assert versions(folder) == {
        ("one", "terraform"): "1.5.7",
        ("two/a", "tofu"): "1.8.3",
        ("two/b", "tofu"): "1.9.1",
    }
    rows = folder.tenv("state", "--json").ok().json()
    assert [row["path"] for row in rows] == ["one", "two/a", "two/b"]
    assert folder.tenv("sync") == (
        0,
        "",
        "tenv: one, two have locks of their own, and are left out\n",
    )


def test_outdated_covers_each_clone_and_goes_on_past_a_damaged_one(folder):
    result = folder.tenv("outdated", "--json").ok()
    assert result.err == ""
    assert [(row["path"], row["current"], row["newest_allowed"]) for row in result.json()] == [
        ("one", "1.5.7", "1.9.8"),
        ("two/a", "1.8.3", "1.9.1"),
        ("two/b", "1.9.1", "1.9.1"),
    ]
    folder.write({"one/tenv.lock": "?", "two/c/main.tf": requires(">= 1.7")})
    result = folder.tenv("outdated").ok()
    assert [line.split()[0] for line in result.out.splitlines()] == ["ROOT", "two/a", "two/c"]
    left_out, unlisted = result.err.splitlines()
    assert left_out.startswith("tenv: warning: one is left out: one/tenv.lock:1: not valid TOML")
    assert unlisted.endswith(
        "in two, c has no entry for OpenTofu in tenv.lock; run `tenv lock two`"
    )


def test_outdated_fails_with_the_remote_and_leaves_out_a_lock_within_a_lock(folder, site):
    folder.write({"one/examples/tenv.lock": lock_text(**{".": "tofu 1.8.3"})})
    folder.write({"one/examples/main.tf": requires(">= 1.6")})
    result = folder.tenv("outdated", "--json", cwd="one").ok()
    assert [row["path"] for row in result.json()] == ["."] and "is left out" in result.err
    folder.tenv("outdated", "--json", env={"TOFUENV_LIST_URL": f"{site.url}/gone"}).fails("gone")


@pytest.mark.parametrize("command", ["scan", "outdated", "state", "check", "sync"])
def test_a_command_that_found_no_root_says_so(box, command):
    said = "tenv: no root was found in <project>\n"
    assert box.tenv(command) == (0, "", said)
    assert box.tenv(command, "--json") == (0, "[]\n", said)
