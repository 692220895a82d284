"""`outdated` and `upgrade`."""

import pytest
from support import estates
from support.binaries import posix_only
from support.box import requires


@pytest.fixture(autouse=True)
def _releases(site):
    estates.publish(site)


@pytest.fixture
def locked(box):
    box.write(estates.FILES)
    box.commit()
    box.tenv("lock", "--to", "terraform@1.5.7").ok()
    return box


def snapshot(box):
    return {path: path.read_bytes() for path in box.project.rglob("*") if path.is_file()}


def test_outdated(locked):
    notes = "https://github.com/hashicorp/terraform/releases/tag/v"
    assert locked.tenv("outdated").ok().out.splitlines() == [
        "ROOT    TOOL       CURRENT  ALLOWED  NEWEST  RELEASE NOTES",
        f"live/a  terraform  1.5.7    1.9.8    1.10.5  {notes}1.9.8",
        f"pinned  terraform  1.5.7    1.10.5   1.10.5  {notes}1.10.5",
        f"plain   terraform  1.5.7    1.9.8    1.10.5  {notes}1.9.8",
        "tofu    tofu       1.9.1    1.9.1    1.11.5  https://github.com/opentofu/opentofu/releases/tag/v1.11.5",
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
    assert result.out == expected and "back up state first" in result.err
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
    box.tenv("upgrade", "dev").fails("also pins prod", "/dev", "&& tenv tf use -w 1.10.5`")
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
