"""`outdated` and `upgrade`."""

import os
from datetime import UTC, datetime, timedelta

import pytest
from support import estates
from support.binaries import posix_only
from support.box import TENV, requires
from support.edited import follow_advice, snapshot
from support.states import backend, state


@pytest.fixture(autouse=True)
def _releases(site):
    estates.publish(site)


@pytest.fixture
def locked(box):
    box.write(estates.FILES)
    box.commit()
    box.tenv("lock", "--to", "terraform@1.5.7").ok()
    return box


def test_outdated(locked):
    notes = "https://github.com/hashicorp/terraform/releases/tag/v"
    assert locked.tenv("outdated").ok().out.splitlines() == [
        "ROOT    TOOL       CURRENT  PATCH  ALLOWED  NEWEST  RELEASE NOTES",
        f"live/a  terraform  1.5.7    1.5.7  1.9.8    1.10.5  {notes}1.9.8",
        f"pinned  terraform  1.5.7    1.5.7  1.10.5   1.10.5  {notes}1.10.5",
        f"plain   terraform  1.5.7    1.5.7  1.9.8    1.10.5  {notes}1.9.8",
        "tofu    tofu       1.9.1    1.9.1  1.9.1    1.11.5  https://github.com/opentofu/opentofu/releases/tag/v1.11.5",
    ]
    rows = locked.tenv("outdated", "live", "--json").json()
    assert [(row["tool"], row["outdated"]) for row in rows] == [
        ("terraform", True),
        ("terragrunt", False),
    ]


def test_only_the_chosen_roots_move_within_their_constraints(locked):
    before, versions = snapshot(locked), estates.versions(locked)
    expected = "pinned: Terraform 1.5.7 -> 1.10.5\nplain: Terraform 1.5.7 -> 1.9.8\n"
    assert locked.tenv("upgrade", "plain", "pinned", "--dry-run").ok().out == expected
    assert snapshot(locked) == before
    result = locked.tenv("upgrade", "plain", "pinned").ok()
    assert result.out == expected and "run `tenv sync`" in result.err
    assert estates.versions(locked) == versions | {
        ("plain", "terraform"): "1.9.8",
        ("pinned", "terraform"): "1.10.5",
    }
    locked.tenv("check").ok()
    assert "nothing to upgrade" in locked.tenv("upgrade", "plain").ok().err


def test_a_patch_step_needs_no_backup_and_the_lock_keeps_its_line_ends(locked, site):
    site.publish("tofu", "1.9.2")
    locked.write({"tenv.lock": locked.read("tenv.lock").replace("\n", "\r\n")})
    result = locked.tenv("upgrade", cwd="tofu").ok()
    assert result.out == "tofu: OpenTofu 1.9.1 -> 1.9.2\n" and "back up" not in result.err
    assert "\n" not in locked.read("tenv.lock").replace("\r\n", "")


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ("plain pinned --to 1.10.5", 'is not allowed: plain has required_version "< 1.10"'),
        ("plain --to tofu@1.11.5", "never changes the engine"),
        ("--to 1.9", "write --to terraform@1.9"),
        ("modules", "there is no root in"),
        ("pinned --to 1.6.6", "404"),
        ("pinned --to 1.7", "no release of Terraform matches '1.7'"),
        ("pinned --to 1.9.8 --patch", "pinned is on 1.5, and --patch keeps it there"),
        ("pinned --to tf@nine", "--to: 'nine' is not a version"),
    ],
)
def test_a_refusal_changes_nothing(locked, arguments, phrase):
    before = snapshot(locked)
    locked.tenv("upgrade", *arguments.split()).fails(phrase)
    assert snapshot(locked) == before


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".terraform-version", "# é, not 1.5.7\r\nv{} # was 1.5.7\r\n"),
        (".tool-versions", "tflint 1.5.7\r\nterraform   {} 1.5.7 # é\r\n"),
        ("mise.toml", 'tools = {{ tflint = "1.5.7", terraform = "{}" }} # é\n'),
        (".mise.toml", '[tools.terraform] # é\nos = ["linux"]\nversion = "{}"'),
    ],
)
@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_pin_keeps_its_comments_encoding_and_line_ends(box, name, text, codec):
    box.write({"main.tf": "", name: text.format("1.5.7").encode(codec)})
    box.tenv("upgrade", "--to", "1.9").ok()
    assert (box.project / name).read_bytes() == text.format("1.9.8").encode(codec)


@pytest.mark.parametrize("sharing", ["parent", "own lock", pytest.param("link", marks=posix_only)])
def test_a_shared_pin_moves_only_when_all_its_roots_are_chosen(box, sharing):
    box.write(
        {"dev/main.tf": "", "prod/main.tf": requires("< 1.10"), ".terraform-version": "1.5.7"}
    )
    if sharing == "link":
        for root in ("dev", "prod"):
            (box.project / root / ".terraform-version").symlink_to("../.terraform-version")
    if sharing == "own lock":
        box.tenv("lock", "prod").ok()
    box.commit()
    refusal = box.tenv("upgrade", "dev").fails("also pins prod")
    # Through a link, that command would move prod too.
    assert ("`cd <project>/dev && tenv tf use -w 1.10.5`" in refusal.err.replace("'", "")) == (
        sharing != "link"
    )
    assert box.read(".terraform-version") == "1.5.7"
    if sharing != "own lock":
        box.tenv("upgrade").ok()
        assert box.read(".terraform-version") == "1.9.8"


@posix_only
def test_a_pin_beside_the_deciding_one_may_be_shared_too(box):
    box.write({".tool-versions": "terraform 1.5.7", "prod/main.tf": requires("< 1.10")})
    box.write({"dev/main.tf": "", "dev/.terraform-version": "1.5.7"})
    (box.project / "dev/.tool-versions").symlink_to("../.tool-versions")
    box.commit()
    box.tenv("upgrade", "dev").fails("dev/.tool-versions:1 also pins prod")
    assert box.read(".tool-versions") == "terraform 1.5.7"
    moved = box.tenv("upgrade").ok().out
    assert moved == "dev: Terraform 1.5.7 -> 1.9.8\nprod: Terraform 1.5.7 -> 1.9.8\n"
    box.tenv("check").ok()


@pytest.mark.parametrize("pin", ["1.5", "~> 1.5.0", r"latest:^1\.5"])
def test_a_range_in_a_pin_is_a_bound_and_only_the_lock_moves(box, site, pin):
    box.write({"a/main.tf": "", "b/main.tf": "", ".terraform-version": pin})
    assert "run `tenv lock`" in box.tenv("upgrade").ok().err
    box.tenv("lock").ok()
    site.publish("terraform", "1.5.9")
    assert box.tenv("upgrade", "a").ok().out == "a: Terraform 1.5.7 -> 1.5.9\n"
    assert box.tenv("upgrade", "b", "--to", "tf@latest").ok().out == "b: Terraform 1.5.7 -> 1.5.9\n"
    assert box.read(".terraform-version") == pin


def test_json_lists_the_changes_and_calls_a_downgrade_one(box):
    box.write({"main.tf": "", ".terraform-version": "1.9.8"})
    row = {"path": ".", "tool": "terraform", "from": "1.9.8", "to": "1.5.7"}
    listed = box.tenv("upgrade", "--to", "1.5", "--json", "--dry-run", "-s").ok().json()
    assert listed == [row | {"reason": "--to 1.5 (a downgrade)"}]
    result = box.tenv("upgrade", "--to", "1.5").ok()
    assert result.out == ".: Terraform 1.9.8 -> 1.5.7 (a downgrade)\n"
    assert "may not read state" in result.err  # a colleague may have one


@posix_only
def test_a_failed_write_changes_no_file(locked):
    before = snapshot(locked)
    command = f"ulimit -f 1; exec {TENV} upgrade pinned --to 1.9.8"
    locked.run("sh", "-c", command).fails("tenv.lock: File too large")
    assert snapshot(locked) == before


def test_of_two_upgrades_at_once_none_is_lost(locked, site):
    def another_upgrade(reply):
        site.interfere = None
        locked.tenv("upgrade", "pinned").ok()

    site.interfere = another_upgrade
    locked.tenv("upgrade", "plain").fails("tenv.lock changed while tenv was working")
    locked.tenv("upgrade", "plain").ok()
    versions = estates.versions(locked)
    assert (versions["pinned", "terraform"], versions["plain", "terraform"]) == ("1.10.5", "1.9.8")


def test_outdated_and_upgrade_say_which_root_holds_a_shared_pin_back(box):
    box.write({"a/main.tf": requires("< 1.6"), "b/main.tf": "", ".terraform-version": "1.5.7"})
    box.write({"atlantis.yaml": "projects:\n- dir: b\n  terraform_version: 1.5.7\n"})
    box.commit()
    box.tenv("lock").ok()
    [row] = box.tenv("outdated", "b", "--json").ok().json()
    assert (row["newest_allowed"], row["held_back_by"]) == ("1.5.7", "a")
    said = "a holds back the pin at .terraform-version:1, since it has required_version"
    assert said in box.tenv("outdated").ok().err
    result = box.tenv("upgrade", "b").ok()
    assert result.out == "" and said in result.err
    follow_advice(box, result)
    assert estates.versions(box) == {("a", "terraform"): "1.5.7", ("b", "terraform"): "1.10.5"}
    box.tenv("check").ok()


@posix_only
def test_outdated_fits_a_terminal(locked):
    leader, follower = os.openpty()
    options = {"stdout": follower, "env": {"COLUMNS": "80", "NO_COLOR": "1"}}
    locked.tenv("outdated", **options).ok()
    lines = os.read(leader, 9999).decode().splitlines()
    os.close(leader)
    os.close(follower)
    assert lines[1].split() == ["live/a", "terraform", "1.5.7", "1.5.7", "1.9.8", "1.10.5"]
    assert "  https://github.com/hashicorp/terraform/releases/tag/v1.9.8" in lines
    assert max(map(len, lines)) <= 80


def test_patch_stays_within_each_minor(locked, site):
    site.publish_all("terraform", "1.5.9")
    assert locked.tenv("outdated", "pinned", "--json").json()[0]["newest_patch"] == "1.5.9"
    moved = locked.tenv("upgrade", "--patch", "--json").ok().json()
    assert {(row["path"], row["to"]) for row in moved} == {
        (root, "1.5.9") for root in ("live/a", "pinned", "plain")
    }


def test_patch_leaves_the_constraint_of_a_root_that_has_no_version_yet(box):
    box.write({"main.tf": requires("~> 1.5.0"), "tenv.toml": 'engine = "terraform"'})
    assert "run `tenv lock`" in box.tenv("upgrade", "--patch", "--constraints").ok().err
    assert box.read("main.tf") == requires("~> 1.5.0")


def test_a_range_beside_an_exact_pin_is_a_bound_until_a_target_lies_beyond_it(box):
    box.write({"main.tf": "", ".terraform-version": "1.5", ".tool-versions": "terraform 1.5.7"})
    assert box.tenv("upgrade").ok().out == ""
    box.tenv("upgrade", "--to", "1.9").ok()
    assert (box.read(".terraform-version"), box.read(".tool-versions")) == (
        "1.9",
        "terraform 1.9.8",
    )


def test_fix_moves_only_what_is_banned_by_the_smallest_step(box, site):
    site.publish_all("terraform", "1.9.7", "1.11.4")
    box.write({f"{root}/main.tf": "" for root in ("a", "b", "fine", "range")})
    box.write({"capped/main.tf": requires("< 1.10"), ".terraform-version": "1.9.8\n"})
    box.write({"fine/.terraform-version": "1.5.7", "range/.terraform-version": "1.9"})
    box.commit()
    box.tenv("lock").ok()
    box.write({"tenv.toml": '[allow]\nterraform = "!= 1.9.8"\n'})
    box.tenv("upgrade", "fine", "--to", "1.9.8").fails('fine has [allow] "!= 1.9.8" at')
    assert box.tenv("upgrade", "--fix").ok().out.splitlines() == [
        "a: Terraform 1.9.8 -> 1.10.5",
        "b: Terraform 1.9.8 -> 1.10.5",
        "capped: Terraform 1.9.8 -> 1.9.7 (a downgrade)",
        "range: Terraform 1.9.8 -> 1.9.7 (a downgrade)",
    ]
    pins = [box.read(f"{root}/.terraform-version") for root in (".", "capped", "range")]
    assert pins == ["1.10.5\n", "1.9.7\n", "1.9"]
    box.tenv("check").ok()


NESTED = {"main.tf": "", "inner/main.tf": "", "other/main.tf": ""}


@posix_only
@pytest.mark.parametrize(
    ("files", "where", "moved"),
    [
        ({".terraform-version": "1.5.7"}, "inner", ["inner"]),
        ({".terraform-version": "1.5.7", "inner/x/README": ""}, "inner/x", []),
        ({".terraform-version": "1.5"}, "inner", ["inner"]),
        ({"inner/main.tf": requires("= 1.5.7")}, "inner", ["inner"]),
    ],
)
def test_the_shim_s_advice_for_a_banned_version_works(box, files, where, moved):
    box.write(NESTED | {"tenv.toml": 'engine = "terraform"'} | files)
    box.commit()
    box.tenv("lock", "--to", "terraform@1.5.7").ok()
    box.put("terraform", "1.5.7", "1.9.8")
    box.write({f"{where}/tenv.toml": '[allow]\nterraform = ">= 1.6"\n'})
    refusal = box.run("terraform", "plan", cwd=where).refused("ruled out by [allow]")
    follow_advice(box, refusal, cwd=where)
    assert box.version_of("terraform", cwd=where) == "Terraform v1.9.8"
    versions = {root: version for (root, _), version in estates.versions(box).items()}
    assert [root for root in (".", "inner", "other") if versions[root] != "1.5.7"] == moved
    box.tenv("check").ok()


@posix_only
def test_fix_parts_a_root_from_those_that_link_to_its_pin_or_lie_inside_it(box):
    box.write({f"{root}/main.tf": "" for root in ("a", "a/inner", "b", "c")})
    box.write({"a/.terraform-version": "1.5.7 # ours\n", "a/inner/main.tf": requires("< 1.10")})
    box.write({"tenv.toml": '[allow]\nterraform = "!= 1.5.7"'})
    for root in ("b", "c"):
        (box.project / root / ".terraform-version").symlink_to("../a/.terraform-version")
    box.commit()
    box.tenv("upgrade", "b", "--fix").ok()
    assert box.read("b/.terraform-version") == "1.9.8 # ours\n"
    box.tenv("upgrade", "a", "--fix").ok()
    assert list(estates.versions(box).values()) == ["1.9.8", "1.9.8", "1.9.8", "1.5.7"]


def test_constraints_are_rewritten_only_where_all_their_roots_move(box):
    module = requires("~> 1.5.0").replace("\n", " # why\r\n")
    box.write({"a/main.tf": estates.calls("../m"), "b/main.tf": estates.calls("../m")})
    box.write({"m/main.tf": module, "tenv.toml": 'engine = "terraform"'})
    box.write({"u/terragrunt.hcl": 'terraform_version_constraint = "= 1.5.7"\n'})
    box.commit()
    box.tenv("lock").ok()
    box.tenv("upgrade", "--to", "1.9.8").fails("add --constraints")
    box.tenv("upgrade", "a", "--to", "1.9.8", "--constraints").fails("b shares it")
    assert "b shares it" in box.tenv("upgrade", "a", "--constraints").ok().err
    assert box.read("m/main.tf") == module
    box.tenv("upgrade", "--to", "1.9.8", "--constraints").ok()
    assert box.read("m/main.tf") == module.replace("1.5.0", "1.9.0")
    assert box.read("u/terragrunt.hcl") == 'terraform_version_constraint = "= 1.9.8"\n'
    box.tenv("check").ok()


ATLANTIS = """\
old: &old
  terraform_version: "v1.5.7" # é
projects:
  - dir: pinned
    <<: *old
  - dir: plain
    <<: *old
  - {dir: live/*, terraform_version: &v 1.5.7}
  - dir: pinned
    terraform_version: *v
"""
WORKFLOW = """\
jobs:
  plan:
    steps:
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: 1.5.7
"""


def test_atlantis_follows_and_ci_files_are_listed(locked):
    def saved(text):
        return text.replace("\n", "\r\n").encode("utf-8-sig")

    locked.write({"atlantis.yaml": saved(ATLANTIS), ".github/workflows/plan.yml": WORKFLOW})
    result = locked.tenv("upgrade", "pinned", "--to", "1.9.8").ok()
    assert ".github/workflows/plan.yml:6 still names Terraform 1.5.7" in result.err
    expected = ATLANTIS.replace("<<", "terraform_version: v1.9.8\n    <<", 1).replace("*v", "1.9.8")
    assert (locked.project / "atlantis.yaml").read_bytes() == saved(expected)
    locked.tenv("upgrade", "--to", "tf@1.9.8").ok()
    everywhere = saved(expected.replace("1.5.7", "1.9.8"))
    assert (locked.project / "atlantis.yaml").read_bytes() == everywhere


def test_young_releases_are_passed_over_but_not_an_exact_request(box, site):
    site.publish("terraform", "1.9.8", date=datetime.now(UTC) - timedelta(days=8))
    site.publish("terraform", "1.9.9", date=datetime.now(UTC) - timedelta(days=6))
    site.publish("atmos", "1.100.0")
    box.write({"main.tf": "", "tenv.toml": 'engine = "terraform"\nmin_release_age = "7d"'})
    said = "Terraform 1.9.9 is passed over: it was released on"
    assert said in box.tenv("lock").ok().err
    assert said in box.tenv("tf", "install", "1.9").ok().err
    assert box.installed("terraform") == ["1.9.8"]
    box.tenv("tf", "install", "1.10").fails("too young for min_release_age at", "such as 1.10.5")
    assert "has no date" in box.tenv("atmos", "install", "latest").ok().err
    result = box.tenv("outdated").ok()
    assert said in result.err and "nothing is outdated" in result.err
    result = box.tenv("upgrade").ok()
    assert said in result.err and result.out == ""
    box.tenv("upgrade", "--to", "1.9.9").ok()
    assert box.tenv("upgrade", "--to", "1.9").ok().out == ""


def test_a_companion_is_upgraded_once_and_a_root_that_cannot_follow_stays(box, site):
    site.publish_all("tflint", "0.55.0")
    box.write({"a/main.tf": "", "b/main.tf": "", ".terraform-version": "1.10.5"})
    box.write({"b/.tflint.hcl": 'tflint {\n  required_version = "< 0.56"\n}\n'})
    box.write({"tenv.toml": 'companions = ["tflint"]'})
    box.commit()
    box.tenv("lock").ok()
    site.publish_all("tflint", "0.58.1")
    rows = [row for row in box.tenv("outdated", "--json").json() if row["tool"] == "tflint"]
    assert [(row["path"], row["newest_allowed"]) for row in rows] == [
        (".", "0.58.1"),
        ("b", "0.55.0"),
    ]
    assert box.tenv("upgrade").ok().out.lower() == ".: tflint 0.55.0 -> 0.58.1\n"
    box.tenv("check").ok()


def test_a_pin_that_terragrunt_generates_is_a_bound(box):
    block = 'generate "v" {\npath = ".terraform-version"\nif_exists = "overwrite"\n'
    box.write({"terragrunt.hcl": block + 'contents = "1.5.7"\n}\n'})
    box.write({"tenv.toml": 'engine = "terraform"'})
    assert box.tenv("upgrade").ok().out == ""
    box.tenv("upgrade", "--to", "1.9.8").fails('has the pin "1.5.7" at terragrunt.hcl:4')


@pytest.fixture
def old_releases(site):
    site.publish_all("terraform", "0.12.20", "0.12.31", "0.13.0", "0.13.7", "0.14.11", "0.15.5")
    site.publish_all("terraform", "1.0.11", "1.6.0", "1.6.6", "1.7.0-rc1")


def moves_of(box, *arguments):
    result = box.tenv("upgrade", "--json", *arguments).ok()
    return {row["path"]: row["to"] for row in result.json()}, result.err


def pinned(box, pins):
    box.write({f"{root}/.terraform-version": version for root, version in pins.items()})
    box.write({f"{root}/main.tf": "" for root in pins})


def test_minor_takes_one_step(box, old_releases):
    pinned(box, {"a": "0.15.5", "b": "1.5.7", "c": "1.6.0", "held": "1.6.0", "banned": "1.5.7"})
    box.write({"held/main.tf": requires("< 1.7")})
    box.write({"banned/tenv.toml": '[allow]\nterraform = "!= 1.6.0, != 1.6.6"'})
    box.tenv("upgrade", "--minor", "--patch").fails("only one of", status=2)
    box.tenv("upgrade", "b", "--minor", "--to", "1.9").fails("leave out --minor")
    moved, _ = moves_of(box, "--minor")
    assert moved == {"a": "1.0.11", "b": "1.6.6", "c": "1.9.8", "held": "1.6.6", "banned": "1.9.8"}


def test_minor_keeps_a_guess_a_guess(box):
    box.write({"main.tf": requires("< 1.6") + backend("s3"), "tenv.toml": 'engine = "terraform"'})
    box.tenv("lock").ok()
    box.write({"main.tf": backend("s3")})
    assert moves_of(box, "--minor")[0] == {".": "1.9.8"}
    assert "guessed" in box.tenv("why", "terraform").out


def test_no_minor_is_skipped_below_0_14(box, old_releases):
    pinned(box, {"a": "0.12.20"})
    for expected in ("0.13.7", "0.14.11", "1.10.5"):
        outdated = box.tenv("outdated", "--json").ok()
        moved, said = moves_of(box, "--to", "terraform@latest")
        assert outdated.json()[0]["newest_allowed"] == moved["a"] == expected
        why = f"a must be applied with {expected} before any later one: below 0.14"
        assert (why in said) == (why in outdated.err) == expected.startswith("0.")


def test_a_version_beyond_the_required_minor_is_taken_with_a_warning(box, old_releases):
    pinned(box, {"a": "0.12.31"})
    moved, said = moves_of(box, "--to", "1.5.7")
    assert (
        moved == {"a": "1.5.7"} and "warning: Terraform 1.5.7 may not read the state of a" in said
    )


def test_the_required_minor_follows_from_the_state_of_an_unpinned_root(box, old_releases):
    box.write({"main.tf": requires("~> 0.12.0"), "terraform.tfstate": state("0.12.31")})
    assert box.tenv("upgrade", "--constraints").ok().out == ".: Terraform 0.12.31 -> 0.13.7\n"
    assert box.read("main.tf") == requires("~> 0.13.0")


def test_a_root_waits_at_a_required_minor_until_every_state_has_it(box, old_releases):
    pinned(box, {"a": "0.13.7"})
    box.write({"a/terraform.tfstate": state("0.13.7")})
    box.write({"a/terraform.tfstate.d/prod/terraform.tfstate": state("0.12.31")})
    moved, said = moves_of(box)
    assert moved == {} and "a must be applied with 0.13.7" in said
    assert box.tenv("outdated", "--json").json()[0]["newest_allowed"] == "0.13.7"
