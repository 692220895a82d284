"""A guess stays a guess: the lock marks it, and it cannot change a state."""

import shutil
import threading

import pytest
from support import backends, teams
from support.asking import lock_text
from support.binaries import posix_only, real
from support.box import TENV, requires, settle
from support.states import backend, encrypted, state
from support.teams import commands_in, entries, follow, locked_versions, marks, root

BOTH, VERSION = ["engine", "version"], ["version"]
ATLANTIS = "projects: [{{dir: a, terraform_version: {}, terraform_distribution: terraform}}]"


@pytest.fixture
def server():
    with backends.Server() as found:
        yield found


def add(box, server, *names, **settings):
    for name in names:
        block = backend("http", address=f"{server.url}/{name}", **settings)
        box.write({f"{name}/main.tf": root(name.replace("/", "_")) + block})


@pytest.fixture
def unlocked(box, site, server):
    """`a` and `b` keep their state in a backend, and have a neighbour that is pinned."""
    site.publish_all("terraform", *teams.RELEASES)
    site.publish_all("tofu", "1.6.2", "1.9.1")
    box.put("terraform", *teams.RELEASES)
    box.put("tofu", "1.9.1")
    add(box, server, "a", "b")
    box.write({"pinned/main.tf": root("pinned"), "pinned/.terraform-version": "1.6.2"})
    server.files["/a"] = state("1.5.7", "terraform")
    box.commit()
    return box


@pytest.fixture
def team(unlocked):
    unlocked.tenv("lock").ok()
    unlocked.commit()
    return unlocked


def test_the_lock_keeps_the_doubt_and_every_command_shows_it(unlocked, server):
    count = "2 entries are guesses, so not allowed to change a state: a, b; "
    assert unlocked.tenv("lock").ok().err.splitlines()[1:] == [
        f"tenv: warning: {count}to go by the states in the backends, run `tenv lock --remote`"
    ]
    assert marks(unlocked) == {"a": BOTH, "b": BOTH}
    rows = unlocked.tenv("scan", "--json").json()
    assert [row["basis"] for row in rows] == ["guessed", "guessed", "chosen"]
    assert "locked by tenv.lock:6, unconfirmed" in unlocked.tenv("scan").out
    why = unlocked.tenv("why", cwd="a").ok().out
    assert why.count("basis       guessed") == 2 and "first be read from the http" in why
    unlocked.tenv("why", "tf", "--", "apply", cwd="a").ok()
    for command in ("check", "check --locked", "sync --locked"):
        assert unlocked.tenv(*command.split()).ok().err.count(count) == 1
    assert unlocked.version_of("terraform", "plan", cwd="a") == "Terraform v1.6.2"
    assert server.requests == []


@pytest.mark.parametrize("command", ["apply", "destroy", "state rm x", "import a b"])
def test_a_write_to_another_minor_is_refused(team, server, command):
    assert team.run("terraform", *command.split(), cwd="a").refused().err == (
        f"tenv: `{command.removesuffix(' x').removesuffix(' a b')}` is refused, since Terraform "
        f"1.5.7 wrote {server.url}/a, and Terraform 1.6.2 (locked by ../tenv.lock:6, "
        "unconfirmed) is only a guess; to keep the state's version, run `cd <project>/a && tenv "
        "lock --only . --to terraform@1.5.7`; to change the state on purpose, run `cd <project>/a "
        "&& tenv lock --only . --confirm`\n"
    )


def test_the_same_minor_or_no_state_runs_in_silence_and_is_read_each_time(either, site, server):
    site.publish_all("terraform", "1.6.6")
    either.put("terraform", "1.6.6")
    add(either, server, "a")
    either.tenv("lock", "--to", "terraform").ok()
    settle()
    for _ in range(2):
        assert either.version_of("terraform", "apply", cwd="a") == "Terraform v1.6.6"
        server.files["/a"] = state("1.6.2", "terraform")
    server.files["/a"] = state("1.9.8", "terraform")
    either.run("terraform", "apply", cwd="a").refused("1.9.8 wrote")


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize("writer", ["terraform 1.5.7", "tofu 1.9.1"])
def test_both_ways_on_work_and_move_no_other_root(team, server, writer, declared, index):
    engine, version = writer.split()
    server.files["/a"] = state(version, engine)
    team.write({"tenv.toml": 'engine = "terraform"\n'} if declared else {})
    follow(team, team.run("tf", "apply", cwd="a").refused(), index)
    assert entries(team)["a"] == ({"terraform": "1.6.2"} if index else {engine: version})
    assert list(marks(team)) == ["b"] and locked_versions(team)["b"] == "1.6.2"
    server.requests.clear()
    assert team.version_of("tf", "apply", cwd="a").endswith("1.6.2" if index else version)
    assert server.requests == []


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize("was_read", [False, True])
@pytest.mark.parametrize("version", ["1.6.2", "1.9.1"], ids=["as guessed", "another minor"])
def test_a_guessed_engine_may_not_write_a_state_that_either_could_have(
    team, site, server, version, was_read, index
):
    server.files["/a"] = state(version)
    site.publish("terraform", "1.9.1")
    team.put("terraform", "1.9.1")
    team.put("tofu", "1.6.2")
    if was_read:
        assert "which engine wrote the state of a; to name it" in team.tenv("lock", "--remote").err
    refusal = team.run("terraform", "apply", cwd="a").refused(f"which engine's {version} wrote")
    follow(team, refusal, index)
    assert "a" not in marks(team)
    assert (
        team.version_of("tf", "apply", cwd="a") == f"{['OpenTofu', 'Terraform'][index]} v{version}"
    )


def test_to_names_the_engine_that_a_state_did_not_show(team, server):
    server.files["/a"] = state("1.6.2")
    said = team.tenv("lock", "--remote").ok().err
    assert entries(team)["a"] == {"terraform": "1.6.2"} and "--confirm" not in said
    assert said.endswith("`tenv lock --only a --to tofu@1.6.2`, or the same with terraform@1.6.2\n")
    team.tenv(*commands_in(said)[-1]).ok()
    assert entries(team)["a"] == {"tofu": "1.6.2"} and "a" not in marks(team)


def test_lock_advises_no_confirmation_of_all_while_an_engine_is_unknown(team, server):
    add(team, server, "b/below")
    team.tenv("lock").ok()
    server.files |= {"/a": state("1.6.2"), "/b": state("1.6.2")}
    said = team.tenv("lock", "--remote").ok().err
    assert "wrote the state of a, b; to name it for b, write it in tenv.lock, and run" in said
    lock = team.read("tenv.lock")
    team.write({"tenv.lock": lock.replace('"b" = { terraform', '"b" = { tofu')})
    team.tenv(*commands_in(said)[-1]).ok()
    assert list(marks(team)) == ["a"]
    assert [entries(team)[name] for name in ("b", "b/below")] == [
        {"tofu": "1.6.2"},
        {"terraform": "1.6.2"},
    ]


def test_an_excluded_root_is_pinned_to_the_engine_that_its_state_did_not_show(team, server):
    add(team, server, "old")
    team.write({"tenv.toml": 'exclude = ["old"]\n'})
    server.files["/old"] = state("1.9.1")
    follow(team, team.run("terraform", "apply", cwd="old").refused("which engine's"), 0, cwd="old")
    assert team.version_of("tf", "apply", cwd="old") == "OpenTofu v1.9.1"


@pytest.mark.parametrize(("own", "other"), [("terraform", "tofu"), ("tofu", "terraform")])
def test_real_engines_go_on_with_a_state_that_has_their_own_layout(box, site, own, other):
    """With no provider, nothing else tells the two 1.9.1 apart."""
    for engine in (own, other):
        site.publish(engine, "1.9.1")
        box.put(engine, "1.9.1", content=real(engine, "1.9.1"))
    box.write({"pinned/main.tf": root("pinned")})
    box.tenv(own, "use", "-w", "1.9.1", cwd="pinned").ok()
    box.tenv("lock").ok()
    box.write({f"{name}/main.tf": 'resource "terraform_data" "a" {}\n' for name in "ab"})
    box.run(own, "apply", "-auto-approve", cwd="a").ok()
    assert box.run(own, "destroy", "-auto-approve", cwd="a").ok().err == ""
    box.run(other, "apply", "-auto-approve", cwd="b", env={"TENV_ENGINE": other}).ok()
    box.run(own, "destroy", "-auto-approve", cwd="b").refused("which engine's 1.9.1 wrote")


def test_an_engine_is_named_by_hand_where_a_command_would_move_a_root_below(team, server):
    add(team, server, "a/below")
    team.tenv("lock").ok()
    team.tenv("lock", "--only", "a/below", "--to", "tofu@1.9.1").ok()
    team.put("tofu", "1.6.2")
    server.files["/a"] = state("1.6.2")
    refusal = team.run("terraform", "apply", cwd="a")
    refusal.refused('if it was OpenTofu, write tofu = "1.6.2" at ../tenv.lock:6 and confirm that')
    team.write({"tenv.lock": team.read("tenv.lock").replace("{ terraform", "{ tofu", 1)})
    follow(team, refusal, 0)
    assert team.version_of("tf", "apply", cwd="a") == "OpenTofu v1.6.2"
    assert entries(team)["a/below"] == {"tofu": "1.9.1"}


def test_a_range_pin_gets_no_mark_but_a_warning_and_a_way_back(unlocked):
    unlocked.write({"a/.terraform-version": "latest\n"})
    said = unlocked.tenv("lock").ok().err
    assert "nothing shows which Terraform runs today in a, so this may be an upgrade" in said
    assert locked_versions(unlocked)["a"] == "1.6.2" and list(marks(unlocked)) == ["b"]
    assert "runs today" not in unlocked.tenv("lock").ok().err
    said = unlocked.tenv("lock", "--remote").ok().err
    assert "changes the state; unless you mean that, run `tenv lock --only a --to" in said
    unlocked.tenv(*commands_in(said)[0]).ok()
    assert locked_versions(unlocked) == {"a": "1.5.7", "b": "1.6.2", "pinned": "1.6.2"}


def test_the_advice_spares_a_confirmed_root_below_and_names_another_guess(team, server):
    add(team, server, "a/sure", "a/unsure")
    team.tenv("lock").ok()
    team.tenv("lock", "--only", "a/sure", "--to", "terraform@1.9.8").ok()
    follow(team, team.run("terraform", "apply", cwd="a").refused("takes in unsure below it"), 0)
    assert [locked_versions(team)[name] for name in ("a", "a/sure")] == ["1.5.7", "1.9.8"]


@pytest.mark.parametrize("index", [0, 1])
def test_a_borrowed_version_is_a_guess_too(team, server, index):
    add(team, server, "new")
    server.files["/new"] = state("1.9.8", "terraform")
    refusal = team.run("terraform", "apply", cwd="new").refused("has no entry in the lock")
    follow(team, refusal, index, cwd="new")
    assert team.version_of("terraform", "apply", cwd="new").endswith(["1.9.8", "1.6.2"][index])


@pytest.mark.parametrize("others", [{}, {"t/main.tf": "", "t/.opentofu-version": "1.9.1"}])
def test_so_is_an_engine_that_nothing_declares(team, server, others):
    team.write(others)
    team.tenv("lock").ok()
    add(team, server, "new")
    team.write({"new/exact.tf": requires("1.9.8")})
    server.files["/new"] = state("1.5.7", "terraform")
    assert (
        team.version_of("terraform", "apply", cwd="new") == "Terraform v1.9.8"
    )  # which was chosen
    server.files["/new"] = state("1.9.1", "tofu")
    team.run("terraform", "apply", cwd="new").refused("OpenTofu 1.9.1 wrote")


@pytest.mark.parametrize(
    ("found", "env", "cause"),
    [
        (lambda _: (403, ""), {}, "403"),
        (lambda _: (503, ""), {}, "503"),
        ("{", {}, "it names no version"),
        (encrypted(), {}, "it is encrypted"),
        (None, {"TENV_OFFLINE": "true"}, "TENV_OFFLINE is set"),
    ],
)
def test_an_unreadable_state_gets_one_warning(team, server, found, env, cause):
    server.files["/a"] = found
    _, out, err = team.run("terraform", "apply", cwd="a", env=env).ok()
    assert out == "Terraform v1.6.2\napply\n"
    assert err.count("\n") == 1 and "is only a guess, and the state is not checked: " in err
    assert cause in err


def test_so_do_an_unsupported_backend_and_one_that_never_answers(team, server):
    team.write({"b/main.tf": backend("oss")})
    assert "the oss backend is unsupported" in team.run("terraform", "apply", cwd="b").ok().err
    over = threading.Event()
    server.files["/a"] = lambda _: (over.wait(), (200, ""))[1]
    _, out, err = team.run("terraform", "apply", cwd="a").ok()
    over.set()
    assert out.startswith("Terraform v1.6.2") and err.count("\n") == 1
    assert "the http backend took over 8 seconds" in err


def test_with_state_guard_the_state_is_read_once_and_its_switch_lifts_no_guess(team, server):
    team.write({"tenv.toml": "state_guard = true\n"})
    team.run("terraform", "apply", cwd="a").refused("is only a guess")
    assert len(server.requests) == 1
    past = {"TENV_IGNORE_STATE_GUARD": "true"}
    team.run("terraform", "apply", cwd="a", env=past).refused("is only a guess")


def test_no_socket_is_opened_with_no_lock_or_for_a_choice(unlocked, server):
    unlocked.run("terraform", "apply", cwd="a").ok()
    unlocked.tenv("lock").ok()
    unlocked.tenv("tf", "exec", "1.9.8", "--", "apply", cwd="a").ok()
    unlocked.write({"a/.terraform-version": "1.6.2", "b/exact.tf": requires("1.6.2")})
    unlocked.write({"b/tenv.toml": 'engine = "terraform"\n'})
    for name in "ab":
        assert unlocked.version_of("terraform", "apply", cwd=name) == "Terraform v1.6.2"
    assert server.requests == [] and "guess" not in unlocked.tenv("check").ok().err
    assert "tenv: confirmed a, b\n" in unlocked.tenv("lock").ok().err
    assert marks(unlocked) == {}


def test_remote_corrects_what_it_can_and_names_the_rest(team, server):
    add(team, server, "tofu", "denied")
    add(team, server, "hidden", username="me", password="secret")
    team.write({"local/main.tf": root("local")})
    team.tenv("lock").ok()
    server.files |= {"/tofu": state("1.9.1", "tofu"), "/denied": lambda _: (403, "")}
    server.files["/pinned"] = state("1.9.8", "terraform")
    add(team, server, "pinned")
    result = team.tenv("lock", "--remote").ok()
    assert "a: Terraform 1.6.2 -> 1.5.7 (a downgrade): from its state" in result.out
    assert entries(team)["tofu"] == {"tofu": "1.9.1"}
    assert list(marks(team)) == ["denied", "hidden", "local"]
    assert [line.partition("; ")[0] for line in result.err.splitlines()[1:]] == [
        "tenv: warning: Terraform 1.9.8 wrote the state of pinned, but the lock has Terraform "
        "1.6.2 (pinned by pinned/.terraform-version:1), so the next apply changes the state",
        f"tenv: warning: the http state of denied gives no version: {server.url}/denied answered "
        "403 Forbidden",
        "tenv: warning: the http state of hidden gives no version: there seems to be none, but "
        "the login may lack the right to see it",
        "tenv: confirmed b",
        "tenv: tenv.lock is written, with 7 roots",
        "tenv: warning: 3 entries are guesses, so not allowed to change a state: denied, hidden, local",
    ]
    assert result.err.endswith("; once every state can be read, run `tenv lock --remote`\n")
    server.files["/denied"] = state("1.9.8", "terraform")
    result = team.tenv(*commands_in(result.err)[-1]).ok()
    assert entries(team)["denied"] == {"terraform": "1.9.8"}
    team.tenv(*commands_in(result.err)[-1]).ok()
    assert marks(team) == {}


@pytest.mark.parametrize(("tool", "title"), [("terraform", "Terraform"), ("tofu", "OpenTofu")])
def test_a_new_pin_above_a_locked_root_is_announced_until_it_is_locked(team, server, tool, title):
    version = "1.9.8" if tool == "terraform" else "1.9.1"
    team.tenv("lock", "--remote").ok()
    team.tenv(tool, "use", "-w", version).ok()
    assert team.run(tool, "plan", cwd="a").ok().err == ""
    result = team.run(tool, "apply", cwd="a").ok()
    assert result.err == (
        f"tenv: warning: {title} {version} (pinned by ../.{title.lower()}-version:1) will write "
        "this state, but ../tenv.lock:6 has Terraform 1.5.7; "
        "remove the pin, or run `tenv lock` if it is meant for everyone\n"
    )
    team.tenv(*commands_in(result.err)[0], cwd="a").ok()
    assert team.run(tool, "apply", cwd="a").ok().err == ""


def test_remote_only_warns_of_a_confirmed_entry(team):
    team.tenv("lock", "--confirm").ok()
    before = team.read("tenv.lock")
    said = team.tenv("lock", "--remote").ok().err
    assert "1.5.7 wrote the state of a, but the lock has Terraform 1.6.2, so the next" in said
    assert team.read("tenv.lock") == before


def test_confirm_takes_entries_as_they_stand_unless_told_to_read_first(team):
    team.write({"atlantis.yaml": ATLANTIS.format("1.9.8")})
    assert "would confirm a, b\n" in team.tenv("lock", "--confirm", "--dry-run").ok().err
    assert team.tenv("lock", "--confirm", "--only", "a", "--json").ok().json() == []
    assert (locked_versions(team)["a"], list(marks(team))) == ("1.6.2", ["b"])
    assert [row["path"] for row in team.tenv("scan", "--changed=HEAD", "--json").json()] == ["a"]
    team.git("checkout", "tenv.lock")
    (team.project / "atlantis.yaml").unlink()
    team.tenv("lock", "--confirm", "--remote").ok()
    assert (locked_versions(team)["a"], marks(team)) == ("1.5.7", {})


def test_an_observation_replaces_a_guess_and_another_guess_does_not(team):
    team.write({"pinned/.terraform-version": "1.9.8", "b/Dockerfile": "FROM terraform:1.15.5"})
    team.write({"b/.terraform.lock.hcl": 'provider "registry.opentofu.org/a/b" {}\n'})
    team.write({"atlantis.yaml": ATLANTIS.format("1.5.7")})
    team.tenv("lock").ok()
    assert locked_versions(team) == {"a": "1.5.7", "b": "1.6.2", "pinned": "1.9.8"}
    assert marks(team) == {"b": BOTH}


@pytest.mark.parametrize(
    ("writer", "runner", "locked", "is_marked"),
    [
        ("1.5.7", "1.9.8", "1.9.8", True),
        ("1.9.8", "1.5.7", "1.9.8", True),
        ("1.6.2", "1.6.6", "1.6.6", False),
        ("1.6.6", "1.6.2", "1.6.6", False),
    ],
)
def test_a_header_is_only_a_lower_bound(unlocked, server, writer, runner, locked, is_marked):
    server.files["/a"] = state(writer, "terraform")
    unlocked.write({"atlantis.yaml": ATLANTIS.format(runner)})
    _, out, err = unlocked.tenv("lock", "--remote").ok()
    assert not is_marked or (writer in out + err and runner in out + err)
    for flags in ([], ["--remote"], []):  # the runner alone must not settle it afterwards
        assert (locked_versions(unlocked)["a"], "a" in marks(unlocked)) == (locked, is_marked)
        unlocked.tenv("lock", *flags).ok()
    assert ("a" in marks(unlocked)) is is_marked


@pytest.mark.parametrize(
    ("command", "entry", "mark"),
    [
        ("lock --to terraform", "terraform 1.6.2", VERSION),
        ("lock --to tofu", "tofu 1.9.1", VERSION),
        ("lock --to terraform@1.6.2", "terraform 1.6.2", None),
        ("lock --to tofu@1.6.2", "tofu 1.6.2", None),
        ("upgrade", "terraform 1.15.5", None),
        ("upgrade --to 1.6.2", "terraform 1.6.2", None),
        ("upgrade --patch", "terraform 1.6.6", BOTH),
        ("upgrade --patch --to latest", "terraform 1.6.6", BOTH),
        ("upgrade --to 1.6", "terraform 1.6.6", None),
        ("lock --to terraform@1", "terraform 1.6.2", VERSION),
        ("lock --to terraform@1.6", "terraform 1.6.2", None),
        ("migrate . --to tofu", "tofu 1.9.1", ["disputed", "version"]),
        ("migrate . --to tofu@1.9.1", "tofu 1.9.1", None),
    ],
)
def test_a_command_confirms_only_what_it_names(team, command, entry, mark):
    team.tenv(*command.split(), cwd="a").ok()
    for _ in range(2):
        assert (*entries(team)["a"].popitem(), marks(team).get("a")) == (*entry.split(), mark)
        team.tenv("lock").ok()


def test_an_engine_that_was_named_is_not_taken_back_for_other_roots(team):
    team.tenv("lock", "--only", "a", "--to", "terraform").ok()
    team.tenv("lock", "--to", "tofu").ok()
    assert [list(entries(team)[name]) for name in "ab"] == [["terraform"], ["tofu"]]


def test_a_step_from_a_guess_keeps_the_mark(team):
    team.write({"a/more.tf": requires(">= 1.7"), "b/tenv.toml": '[allow]\nterraform = "!= 1.6.2"'})
    team.tenv("lock").ok()
    team.tenv("upgrade", "--fix").ok()
    assert locked_versions(team) == {"a": "1.9.8", "b": "1.6.6", "pinned": "1.6.2"}
    assert marks(team) == {"a": BOTH, "b": BOTH}


def test_a_mark_follows_a_rename(team):
    team.git("mv", "a", "z")
    rows = team.tenv("lock", "--json").ok().json()
    assert [(row["path"], row["basis"]) for row in rows] == [("a", None), ("z", "guessed")]
    assert marks(team) == {"b": BOTH, "z": BOTH}


def merged(team, theirs, ours):
    """Whether git did it alone."""
    for branch, work in (("-cthere", theirs), ("main", ours)):
        team.git("switch", "-q", branch)
        work()
        team.commit()
    identity = ("-c", "user.name=T", "-c", "user.email=t@example.invalid")
    return not team.run("git", *identity, "merge", "there").status


def test_git_merges_the_marks_of_neighbouring_roots(team, server):
    def work(confirmed, new):
        team.tenv("lock", "--confirm", "--only", confirmed).ok()
        add(team, server, new)
        team.tenv("lock").ok()

    assert merged(team, lambda: work("a", "0"), lambda: work("b", "z"))
    assert marks(team) == {"0": BOTH, "z": BOTH}


def test_lock_resolves_a_conflict_with_the_marks_of_both_sides(team, server):
    def work(new, *command):
        add(team, server, new)
        team.tenv("lock").ok()
        team.tenv(*command).ok()

    theirs = ("c", "lock", "--confirm", "--only", "b")
    assert not merged(team, lambda: work(*theirs), lambda: work("d", "upgrade", "a", "--patch"))
    team.tenv("lock").ok()
    assert marks(team) == {"a": BOTH, "c": BOTH, "d": BOTH}
    assert locked_versions(team)["a"] == "1.6.6"


def test_a_merge_does_not_confirm_what_the_other_side_has_moved(team):
    def step():
        team.write({"a/more.tf": requires(">= 1.7")})
        team.tenv("lock").ok()

    assert not merged(team, step, lambda: team.tenv("lock", "--confirm").ok())
    team.tenv("lock").ok()
    assert (locked_versions(team)["a"], marks(team)) == ("1.9.8", {"a": BOTH})


@pytest.mark.parametrize("command", ["upgrade a --patch", "migrate a --to tofu"])
def test_our_own_edit_of_atlantis_confirms_nothing(unlocked, command):
    unlocked.write({"atlantis.yaml": ATLANTIS.format("1.5.7"), "a/more.tf": requires(">= 1.6")})
    unlocked.tenv("lock").ok()
    unlocked.tenv(*command.split()).ok()
    unlocked.tenv("lock").ok()
    assert "version" in marks(unlocked)["a"]
    assert ("1.5.7" in unlocked.read("atlantis.yaml")) is command.startswith("upgrade")


def test_a_rename_that_is_only_likely_is_a_guess(team, server):
    team.tenv("lock", "--confirm").ok()
    team.commit()
    team.git("mv", "b", "same")
    team.git("mv", "a", "alike")
    team.write({"alike/main.tf": team.read("alike/main.tf").replace('/a"', '/other"')})
    server.files["/other"] = state("1.9.8", "terraform")
    assert "alike: renamed from a, and keeps Terraform 1.6.2" in team.tenv("lock").ok().out
    assert list(marks(team)) == ["alike"]
    team.run("terraform", "apply", cwd="alike").refused("1.9.8 wrote")


@pytest.mark.parametrize("case", ["renamed", "not yet moved", "a token in the address"])
def test_a_missing_state_confirms_nothing_where_it_may_be_elsewhere(team, case):
    if case == "renamed":
        team.git("mv", "b", "c")
    elif case == "not yet moved":
        team.write({"b/terraform.tfstate": state("1.5.7", "terraform")})
    else:
        team.write({"b/main.tf": team.read("b/main.tf").replace('/b"', '/b?private_token=x"')})
    team.tenv("lock", "--remote").ok()
    assert list(marks(team).values()) == [BOTH]


def test_confirm_accepts_no_guess_that_nobody_has_seen(team, server):
    add(team, server, "new")
    assert "tenv: confirmed a, b\n" in team.tenv("lock", "--confirm").ok().err
    assert list(marks(team)) == ["new"]


def test_a_misspelled_mark_keeps_the_doubt(team):
    team.write({"tenv.lock": team.read("tenv.lock").replace('"engine", "version"', '"verison"')})
    team.run("terraform", "apply", cwd="a").refused("is only a guess")


def test_an_excluded_directory_can_be_pinned_past_the_refusal(team, server):
    add(team, server, "old")
    team.write({"tenv.toml": 'exclude = ["old"]\n'})
    server.files["/old"] = state("1.9.8", "terraform")
    follow(team, team.run("terraform", "apply", cwd="old").refused(), 1, cwd="old")
    assert team.version_of("terraform", "apply", cwd="old") == "Terraform v1.6.2"


def test_a_disputed_root_with_others_below_is_corrected_by_hand(unlocked, server):
    unlocked.write({"atlantis.yaml": ATLANTIS.format("1.9.8"), "a/in/main.tf": requires("1.9.8")})
    unlocked.tenv("lock", "--remote").ok()
    refusal = unlocked.run("terraform", "apply", cwd="a")
    refusal.refused('write terraform = "1.5.7" at ../tenv.lock:6 and confirm that')
    unlocked.write({"tenv.lock": unlocked.read("tenv.lock").replace('"1.9.8"', '"1.5.7"', 1)})
    follow(unlocked, refusal, 0)
    assert unlocked.version_of("terraform", "apply", cwd="a") == "Terraform v1.5.7"


def test_lock_warns_of_a_local_state_that_it_cannot_go_by(unlocked):
    conflicted = state("1.5.7").replace('  "serial"', '<<<<<<< HEAD\n  "serial"')
    unlocked.write({"c/main.tf": "", "c/terraform.tfstate": conflicted + " " * 300_000 + "}"})
    unlocked.write({"pinned/terraform.tfstate": state("1.9.8", "terraform")})
    said = unlocked.tenv("lock").ok().err
    assert "state of c gives no version: c/terraform.tfstate holds git's merge" in said
    assert "1.9.8 wrote the state of pinned, but the lock has Terraform 1.6.2 (pinned by" in said
    assert "c" in marks(unlocked)


def test_a_pin_that_cannot_run_is_a_broken_root(unlocked):
    unlocked.write({"pinned/more.tf": requires(">= 1.9")})
    status, _, said = unlocked.tenv("lock", "--to", "terraform")
    assert status == 1 and list(entries(unlocked)) == ["a", "b"]
    assert "cannot lock pinned: Terraform 1.6.2 (pinned by pinned/.terraform-version:1) " in said
    assert 'conflicts with required_version ">= 1.9" at pinned/more.tf:2' in said


def test_no_message_lists_many_roots(unlocked):
    for number in range(60):
        unlocked.write({f"team{number}/new/main.tf": requires(">= 1.7")})
        unlocked.write({f"team{number}/old/main.tf": requires("< 1.6")})
        unlocked.write({f"team{number}/old/terraform.tfstate": state("1.9.8", "terraform")})
        unlocked.write({f"team{number}/bad/main.tf": requires(">= 1.9")})
        unlocked.write({f"team{number}/bad/.terraform-version": "1.5.7"})
    status, _, said = unlocked.tenv("lock")
    assert status == 1 and max(map(len, said.splitlines())) < 300 and len(said) < 2500, said


@posix_only
@pytest.mark.parametrize(("reply", "version"), [("y", "1.5.7"), ("", "1.6.2")])
def test_on_a_terminal_it_offers_to_read_the_backends(unlocked, server, reply, version):
    import pexpect

    options = {"env": unlocked.env, "cwd": unlocked.project, "encoding": "utf-8", "timeout": 120}
    child = pexpect.spawn(str(TENV), ["lock"], **options)
    child.expect_exact("Read them now, with your credentials? [y/N]")
    assert server.requests == []
    child.sendline(reply)
    child.read()
    assert child.wait() == 0
    assert (locked_versions(unlocked)["a"], bool(marks(unlocked))) == (version, not reply)


def test_real_engines_under_real_terragrunt(box, site, server):
    """The state is one that a real engine wrote, and it stays as it is until somebody chooses."""
    for version in ("1.5.7", "1.9.8"):
        site.publish("terraform", version)
        box.put("terraform", version, content=real("terraform", version))
    site.publish("terragrunt", "0.85.1")
    box.put("terragrunt", "0.85.1", content=real("terragrunt", "0.85.1"))
    unit = f'remote_state {{\nbackend = "http"\nconfig = {{ address = "{server.url}/u" }}\n}}\n'
    box.write({"terragrunt.hcl": unit, "main.tf": backend("http") + 'output "a" { value = 1 }'})
    box.write({"tenv.toml": 'engine = "terraform"\n'})
    apply = ("terragrunt", "apply", "-auto-approve")
    box.run(*apply, env={"TFENV_TERRAFORM_VERSION": "1.5.7"}).ok()
    shutil.rmtree(box.project / ".terraform")
    box.write({"more.tf": 'output "b" { value = 2 }'})
    box.tenv("lock").ok()

    before = server.files["/u"]
    result = box.run(*apply)
    assert result.status and "is only a guess" in result.err and server.files["/u"] == before
    assert "`cd //<project> && tenv lock" in result.err  # which its log would have made `cd .`
    follow(box, result, 0, cwd="..")
    box.run(*apply).ok()
    assert '"terraform_version": "1.5.7"' in server.files["/u"] != before


def test_a_constraint_that_no_opentofu_fits_bears_out_a_provider_lock(unlocked):
    unlocked.write({"a/.terraform.lock.hcl": 'provider "registry.terraform.io/a/b" {}\n'})
    unlocked.write({"a/exact.tf": requires("1.5.7")})
    unlocked.tenv("lock").ok()
    assert list(marks(unlocked)) == ["b"]


def test_no_state_is_uncertain_where_the_backend_may_be_told_another_place(unlocked, server):
    config = f'{{ address = "{server.url}/${{basename(get_terragrunt_dir())}}" }}'
    unlocked.write({"unit/terragrunt.hcl": f'remote_state {{\n backend = "http"\n config = {config}\n}}'})  # fmt: skip
    unlocked.write({"unit/main.tf": root("unit"), "unit/.terragrunt-version": "system"})
    unlocked.write({"b/prod.http.tfbackend": f'address = "{server.url}/a"'})
    assert "`init` may be given prod.http.tfbackend" in unlocked.tenv("lock", "--remote").ok().err
    assert list(marks(unlocked)) == ["b", "unit"]


def test_a_runner_does_not_show_what_hcp_runs(unlocked):
    unlocked.write({"a/main.tf": root("a") + backends.cloud("127.0.0.1:9", 'name = "a"')})
    unlocked.write({"atlantis.yaml": ATLANTIS.format("1.9.8")})
    unlocked.tenv("lock").ok()
    assert (locked_versions(unlocked)["a"], marks(unlocked)["a"]) == ("1.9.8", VERSION)


def test_a_guess_may_not_take_in_another_minor_s_state(team):
    team.write({"b/in": state("1.5.7")})
    for command in (["state", "push", "in"], ["workspace", "new", "-state=in", "x"]):
        team.run("terraform", *command, cwd="b").refused("1.5.7 wrote in", "a guess")


def test_the_only_old_entry_that_fits_an_untraced_root_is_a_guess(unlocked, server):
    server.files["/b"] = state("1.9.8")
    add(unlocked, server, "c", "d")
    server.files |= {"/c": state("1.5.7"), "/d": state("1.9.8")}
    unlocked.tenv("lock", "--remote").ok()
    for name in ("c", "d"):  # which git never had
        shutil.rmtree(unlocked.project / name)
    unlocked.write({"new/main.tf": root("new", ">= 1.9") + backend("http", address=server.url)})
    unlocked.tenv("lock").ok()
    assert (locked_versions(unlocked)["new"], marks(unlocked)) == (
        "1.9.8",
        {"new": ["disputed", *BOTH]},
    )


@posix_only
def test_a_named_engine_s_only_locked_version_serves_a_directory_with_no_entry(box):
    for tool, version in (("terraform", "1.9.8"), ("tofu", "1.9.1")):
        box.put(tool, version, content=real(tool, version))
    box.put("terraform", "1.15.5")
    box.write({"tenv.lock": lock_text(a="terraform 1.9.8", b="tofu 1.9.1")})
    box.write({"tests/fixtures/x/main.tf": 'resource "terraform_data" "a" {}'})
    apply = ["-chdir=tests/fixtures/x", "apply", "-auto-approve"]
    box.run("tf", *apply, env={"TFENV_TERRAFORM_VERSION": "1"}).refused("1.9.8, OpenTofu 1.9.1")
    assert box.run("terraform", *apply).ok().err == ""
    assert '"terraform_version": "1.9.8"' in box.read("tests/fixtures/x/terraform.tfstate")
    box.run("tofu", *apply).refused("Terraform 1.9.8 wrote", "is only a guess")


def test_with_two_versions_of_the_named_engine_the_advice_locks_a_fixture(box, site):
    site.publish_all("terraform", *teams.RELEASES)
    site.publish("tofu", "1.9.1")
    box.put("terraform", "1.5.7", "1.9.8")
    pins = {"a/.terraform-version": "1.5.7", "b/.terraform-version": "1.9.8"}
    box.write({f"{name}/main.tf": root("x") for name in ("a", "b", "c", "tests/fixtures/x")})
    box.write(pins | {"c/.opentofu-version": "1.9.1"})
    box.tenv("lock").ok()
    apply = ["terraform", "-chdir=tests/fixtures/x", "apply"]
    refusal = box.run(*apply).refused("any of Terraform 1.5.7, Terraform 1.9.8;")
    box.tenv(*(w.replace("<project>/", "") for w in commands_in(refusal.err)[1])).ok()
    box.run(*apply).ok()
