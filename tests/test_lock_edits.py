"""Merges, renames and partial checkouts: an entry changes only when somebody chose that."""

import itertools
import re
import shutil
import subprocess

import pytest
from support import teams
from support.binaries import posix_only, real
from support.box import TENV, requires
from support.edited import follow_advice
from support.teams import commands_in, locked_versions, root

from tenv.fleet.edits import lock_text
from tenv.project.lockfile import Lock
from tenv.version import Version

OLD = {"a": "1.5.7", "b": "1.5.7", "c": "1.5.7"}


@pytest.fixture
def team(box, site):
    """Only the lock says which engine these roots use."""
    site.publish_all("terraform", *teams.RELEASES)
    box.write({f"{name}/main.tf": root(name) for name in OLD})
    box.commit()
    box.tenv("lock", "--to", "terraform@1.5.7").ok()
    box.commit()
    return box


def move(box, name, version):
    box.tenv("lock", "--only", name, "--to", f"terraform@{version}").ok()


def conflict(box, ours, theirs, *options):
    box.git("checkout", "-q", "-b", "theirs")
    theirs()
    box.commit()
    box.git("checkout", "-q", "main")
    ours()
    box.commit()
    with pytest.raises(AssertionError, match="CONFLICT"):
        box.git(*options, "merge", "theirs")


def add(box, name):
    box.write({f"{name}/main.tf": root(name)})
    box.tenv("lock").ok()


def rendered(roots):
    lock = Lock("")
    for name, text in roots.items():
        if text:
            version = Version.release(text)
            lock.roots[name] = {"terraform": version}
            lock.hashes["terraform", version] = {f"terraform_{text}.zip": "0" * 64}
    return lock_text.render(lock)


def test_git_merges_changes_to_neighbours(tmp_path):
    base = dict.fromkeys("bdf", "1.5.7")
    ours = [{"d": "1.6.6"}, {"b": "1.6.6"}, {"f": "1.6.6"}]
    theirs = [{name: version} for name in "abcdefg" for version in ("1.6.6", "1.15.5", None)]
    for first, second in itertools.product(ours, theirs):
        if first.keys() == second.keys():
            continue
        for name, change in (("ours", first), ("base", {}), ("theirs", second)):
            (tmp_path / name).write_bytes(rendered(base | change))
        command = ["git", "merge-file", "-p", "ours", "base", "theirs"]
        merged = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
        assert merged.stdout == rendered(base | first | second), (first, second)


@pytest.mark.parametrize("stages", ["in the index", "gone"])
def test_lock_resolves_a_conflict_and_keeps_both_sides(team, stages):
    def ours():
        add(team, "d")
        move(team, "d", "1.6.6")

    def theirs():
        add(team, "e")
        move(team, "a", "1.9.8")

    conflict(team, ours, theirs)
    if stages == "gone":
        team.git("add", "-A")
    team.run("terraform", "plan", cwd="a").refused("has a merge conflict; run `tenv lock`")
    assert "has a merge conflict" in team.tenv("check").out
    assert "the merge conflict is resolved" in team.tenv("lock").ok().err
    assert locked_versions(team) == OLD | {"a": "1.9.8", "d": "1.6.6", "e": "1.5.7"}
    team.tenv("check").ok()


def test_a_root_that_both_sides_moved_is_the_user_s_to_settle(team):
    def theirs():
        move(team, "b", "1.9.8")
        move(team, "c", "1.6.2")

    conflict(team, lambda: move(team, "b", "1.6.6"), theirs)
    before = team.read("tenv.lock")
    said = team.tenv("lock").fails("moved b to Terraform 1.6.6 and to 1.9.8").err
    assert team.read("tenv.lock") == before
    team.tenv(*commands_in(said)[1]).ok()
    assert locked_versions(team) == {"a": "1.5.7", "b": "1.9.8", "c": "1.6.2"}


def test_several_such_roots_are_settled_in_the_file(team):
    def moving_to(version):
        return lambda: team.tenv("lock", "--only", "a", "--only", "c", "--to", f"tf@{version}").ok()

    conflict(team, moving_to("1.6.6"), moving_to("1.6.2"), "-c", "merge.conflictStyle=diff3")
    team.tenv("lock").fails("a to Terraform 1.6.6 and to 1.6.2, and c to", "keep only the line")
    text = team.read("tenv.lock")
    for line in ('"a" = { terraform = "1.6.2" }\n', '"c" = { terraform = "1.6.6" }\n'):
        text = re.sub("(?s)<<<<<<<.*?>>>>>>> theirs\n", line, text, count=1)
    assert "<<<<<<<" in text  # the hashes are left to tenv
    team.write({"tenv.lock": text})
    team.tenv("lock").ok()
    assert locked_versions(team) == {"a": "1.6.2", "b": "1.5.7", "c": "1.6.6"}


def test_one_side_renames_a_root_and_the_other_moves_it(team):
    def ours():
        team.git("mv", "a", "z")
        team.tenv("lock").ok()

    conflict(team, ours, lambda: move(team, "a", "1.6.6"))
    team.tenv("lock").ok()
    assert locked_versions(team) == {"b": "1.5.7", "c": "1.5.7", "z": "1.6.6"}


@pytest.mark.parametrize("how", ["unstaged", "committed", "without git"])
def test_a_renamed_root_keeps_its_entry(team, how):
    move(team, "a", "1.6.2")
    team.commit()
    (team.project / "live").mkdir()
    (team.project / "a").rename(team.project / "live/z")
    team.write({"live/z/main.tf": root("a", ">= 1.4")})
    if how == "committed":
        team.commit()
        team.commit()
    if how == "without git":
        (team.project / ".git").rename(team.top / "git")
    else:
        team.write({"new/main.tf": root("new")})
    assert "live/z: renamed from a, and keeps Terraform 1.6.2\n" in team.tenv("lock").ok().out
    found = locked_versions(team)
    assert (found["live/z"], found.get("new", "1.5.7"), "a" in found) == ("1.6.2", "1.5.7", False)


def test_among_roots_that_are_alike_a_rename_is_not_guessed(team):
    team.write({f"{name}/main.tf": requires(">= 1.5") for name in OLD})
    move(team, "a", "1.6.2")
    team.commit()
    team.git("mv", "a", "y")
    team.git("mv", "b", "x")
    for choice in (0, 1):
        said = team.tenv("lock").fails(
            "new name of any of a (Terraform 1.6.2), b (Terraform 1.5.7)"
        )
        team.tenv(*commands_in(said.err)[choice]).ok()
    team.tenv("lock").ok()
    assert locked_versions(team) == {"c": "1.5.7", "x": "1.5.7", "y": "1.6.2"}


@posix_only
def test_with_real_binaries_a_rename_leaves_the_state_as_it_was(team):
    for version in ("1.5.7", "1.15.5"):
        team.put("terraform", version, content=real("terraform", version))
    move(team, "c", "1.15.5")
    team.run("terraform", "apply", "-auto-approve", cwd="a").ok()
    (team.project / "a").rename(team.project / "d")
    team.write({"d/more.tf": 'output "more" { value = 2 }'})
    team.run("terraform", "apply", "-auto-approve", cwd="d").refused("run `tenv lock`")
    team.tenv("lock").ok()
    team.run("terraform", "apply", "-auto-approve", cwd="d").ok()
    state = team.read("d/terraform.tfstate")
    assert '"more"' in state and '"terraform_version": "1.5.7"' in state


def test_each_change_is_shown_and_takes_the_smallest_step(team):
    team.write({"a/main.tf": root("a", ">= 1.6"), "d/main.tf": root("d", "1.9.8")})
    shutil.rmtree(team.project / "c")
    before = team.read("tenv.lock")
    step = 'the smallest step that fits required_version ">= 1.6" at a/main.tf:2'
    rows = team.tenv("lock", "--dry-run", "--json").ok().json()
    assert [
        tuple(row[key] for key in ("path", "tool", "from", "to", "reason")) for row in rows
    ] == [
        ("a", "terraform", "1.5.7", "1.6.6", step),
        ("c", "terraform", "1.5.7", None, "that directory no longer exists"),
        ("d", "terraform", None, "1.9.8", 'required_version "1.9.8" at d/main.tf:2'),
    ]
    assert team.read("tenv.lock") == before
    assert team.tenv("lock", "--only", "a").ok().out == f"a: Terraform 1.5.7 -> 1.6.6: {step}\n"
    assert locked_versions(team) == OLD | {"a": "1.6.6"}
    removal = "c: Terraform 1.5.7 is removed from the lock, since that directory no longer exists\n"
    assert team.tenv("lock", "--only", "c").ok().out == removal
    team.tenv("lock", "--only", "nowhere").fails("there is no root in nowhere")


def test_a_sparse_checkout_keeps_the_entries_that_it_cannot_see(team):
    team.write({"c/m.tf": 'module "m" { source = "../shared" }', "shared/main.tf": ""})
    team.commit()
    team.git("sparse-checkout", "set", "a", "shared")
    assert "cannot be read, so their entries stay: b, c" in team.tenv("lock").ok().err
    assert locked_versions(team) == OLD
    team.tenv("check").ok()
    team.tenv("sync", "--locked").ok()


@posix_only
def test_an_unreadable_root_keeps_its_entry(team):
    as_a_user = ("unshare", "--map-user=54321", TENV)
    if not shutil.which("unshare") or team.run(*as_a_user, "version").status:
        pytest.skip("needs a user namespace")
    (team.project / "b").chmod(0)
    result = team.run(*as_a_user, "lock")
    (team.project / "b").chmod(0o755)
    assert "cannot be read, so their entries stay: b" in result.ok().err
    assert locked_versions(team) == OLD


def test_an_entry_whose_pin_the_first_release_overlooked_holds_until_it_is_locked_anew(team):
    first_layout = re.sub(r"(?m)^# [abc]\n", "", team.read("tenv.lock"))
    team.write({"tenv.lock": first_layout, "a/.config/mise.toml": '[tools]\nterraform = "1.6.2"'})
    move(team, "b", "1.6.6")
    for command in (["check"], ["sync", "--locked"]):
        assert "overlooked that and locked 1.5.7" in team.tenv(*command).ok().err
    assert team.run("terraform", cwd="a").ok().out == "Terraform v1.5.7\n"
    assert "a: Terraform 1.5.7 -> 1.6.2" in team.tenv("lock").ok().out
    assert '# a\n"a"' in team.read("tenv.lock")


def test_moving_another_root_keeps_an_engine_whose_pin_the_first_release_overlooked(team):
    first_layout = re.sub(r"(?m)^# [abc]\n", "", team.read("tenv.lock"))
    team.write({"tenv.lock": first_layout, "a/.config/mise.toml": '[tools]\nopentofu = "1.9.1"'})
    move(team, "b", "1.6.6")
    team.put("terraform", "1.5.7")
    assert team.run("tf", cwd="a").ok().out == "Terraform v1.5.7\n"


def test_a_file_that_git_ignores_does_not_hide_a_rename(team):
    move(team, "b", "1.6.6")
    team.write({".gitignore": "*.tfvars", "b/secret.tfvars": 'password = "x"'})
    team.commit()
    team.write({"d/main.tf": team.read("b/main.tf")})
    (team.project / "b/main.tf").unlink()
    team.commit()
    team.tenv("lock").ok()
    assert locked_versions(team) == {"a": "1.5.7", "c": "1.5.7", "d": "1.6.6"}


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_root_that_takes_another_s_name_brings_its_own_entry(team, is_committed):
    move(team, "b", "1.9.8")
    team.commit()
    team.git("mv", "a", "legacy")
    team.git("mv", "b", "a")
    if is_committed:
        team.commit()
    team.tenv("lock").ok()
    assert locked_versions(team) == {"legacy": "1.5.7", "a": "1.9.8", "c": "1.5.7"}


def test_a_root_migrated_on_one_side_and_upgraded_on_the_other_stops_the_merge(team, site):
    site.publish("tofu", "1.6.2")
    conflict(
        team,
        lambda: move(team, "b", "1.9.8"),
        lambda: team.tenv("migrate", "b", "--to", "tofu").ok(),
    )
    team.tenv("lock").fails("moved b to Terraform 1.9.8 and to OpenTofu 1.6.2")
    kept = '"b" = { tofu = "1.6.2" }\n'
    text = re.sub("(?s)<<<<<<<.*?>>>>>>> theirs\n", kept, team.read("tenv.lock"), count=1)
    team.write({"tenv.lock": text})
    team.tenv("lock").ok()
    assert kept in team.read("tenv.lock")
    team.tenv("check").ok()


@posix_only
def test_excluding_a_locked_root_says_how_to_keep_its_version(team):
    move(team, "b", "1.9.8")
    team.put("terraform", "1.5.7", "1.9.8")
    team.write({"tenv.toml": 'exclude = ["b"]'})
    follow_advice(team, team.tenv("lock").ok())
    assert team.version_of("terraform", "apply", cwd="b") == "Terraform v1.9.8"
