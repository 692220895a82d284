"""Directories that are reached through a link."""

import shutil

import pytest
from support import estates
from support.binaries import posix_only
from support.box import requires

from tenv.resolve.inputs.unit_search import digest_of

pytestmark = posix_only

OLD, NEW = "Terraform v1.5.7", "Terraform v1.9.8"


@pytest.fixture
def linked(box, site):
    """`prod/app` has a pin above it, and `dev/app` has none."""
    estates.publish(site)
    box.put("terraform", "1.5.7", "1.9.8", "1.10.5")
    box.write({"shared/app/main.tf": requires(">= 1.5"), "dev/notes": ""})
    box.write({".terraform-version": "1.9", "prod/.terraform-version": "~> 1.5"})
    for parent in ("prod", "dev"):
        (box.project / parent / "app").symlink_to("../shared/app")
    box.commit()
    return box


def inside(box, path):
    return {"cwd": path, "env": {"PWD": box.project / path}}


def test_every_route_to_a_link_gives_the_same_version(linked):
    box = linked
    box.write({"prod/.terraform-version": "1.5.7"})
    assert box.version_of("terraform", **inside(box, "prod/app")) == OLD
    assert box.version_of("terraform", "-chdir=../prod/app", "plan", cwd="dev") == OLD
    homeless = {"HOME": None, "TENV_ROOT": box.root}
    assert box.version_of("terraform", "-chdir=prod/app", "plan", env=homeless) == OLD
    # The kernel takes `..` from the target.
    assert box.version_of("terraform", "-chdir=../app", "plan", **inside(box, "prod/app")) == NEW


def test_a_link_from_outside_the_repository_brings_no_pins(linked):
    linked.write({"other/.terraform-version": "1.5.7"}, linked.top)
    (linked.top / "other/app").symlink_to(linked.project / "shared/app")
    assert linked.version_of("terraform", f"-chdir={linked.top}/other/app", "plan") == NEW


@pytest.mark.parametrize(("unit", "expected"), [("prod/app", OLD), ("shared/app", NEW)])
def test_a_cache_belongs_to_the_spelling_that_terragrunt_used(linked, unit, expected):
    linked.write({"prod/.terraform-version": "1.5.7", "shared/app/terragrunt.hcl": ""})
    cache = linked.top / "cache" / digest_of(str(linked.project / unit)) / digest_of("source")
    cache.mkdir(parents=True)
    assert linked.version_of("terraform", cwd=cache, env={"PWD": linked.project}) == expected


@pytest.mark.parametrize("has_git", [True, False])
def test_a_link_is_a_root_only_where_it_makes_a_difference(linked, has_git):
    if not has_git:
        shutil.rmtree(linked.project / ".git")
    (linked.project / "shared/app/loop").symlink_to("..")
    assert estates.versions(linked) == {
        ("prod/app", "terraform"): "1.10.5",
        ("shared/app", "terraform"): "1.9.8",
    }
    assert estates.versions(linked, "prod") == {("app", "terraform"): "1.10.5"}
    linked.write({"shared/app/terragrunt.hcl": ""})
    assert {path for path, _ in estates.versions(linked)} == {"dev/app", "prod/app", "shared/app"}


def test_a_link_to_a_module_is_no_root(box):
    box.write({"prod/main.tf": estates.calls("./app"), "modules/app/main.tf": ""})
    box.write({"prod/.terraform-version": "1.5.7"})
    (box.project / "prod/app").symlink_to("../modules/app")
    assert list(estates.versions(box)) == [("prod", "terraform")]
    assert list(estates.versions(box, "prod")) == [(".", "terraform")]


def test_the_lock_holds_a_link_and_upgrade_moves_only_what_is_named(linked, site):
    box = linked
    assert "warning: <project>" not in box.tenv("lock", "--to", "terraform@1.5.7").ok().err
    box.tenv("check").ok()
    assert box.version_of("terraform", **inside(box, "prod/app")) == OLD
    assert box.version_of("terraform", **inside(box, "dev/app")) == NEW

    site.publish("terraform", "1.9.9")
    assert box.tenv("upgrade", "dev/app").ok().out == "shared/app: Terraform 1.9.8 -> 1.9.9\n"
    moved = box.tenv("upgrade", **inside(box, "prod/app")).ok().out
    assert moved == "prod/app: Terraform 1.5.7 -> 1.10.5\n"
    box.tenv("check").ok()


def test_a_lock_above_the_link_alone_holds_it(linked):
    box = linked
    box.write({"prod/tenv.lock": "format = 1"})
    box.tenv("lock", "prod", "--to", "terraform@1.5.7").ok()
    assert '"app" = { terraform = "1.5.7" }' in box.read("prod/tenv.lock")
    assert box.version_of("terraform", **inside(box, "prod/app")) == OLD
    assert box.version_of("terraform", cwd="shared/app") == NEW


def test_a_pin_in_the_target_is_shared_with_the_link(linked):
    linked.write({"shared/app/.terraform-version": "1.5.7"})
    linked.tenv("upgrade", "prod").fails("also pins shared/app")
    linked.tenv("upgrade", "shared").fails("also pins prod/app")


def test_a_change_in_the_target_affects_the_link(linked):
    def changed():
        return {path for path, _ in estates.versions(linked, "--changed", "HEAD")}

    linked.write({"prod/.terraform-version": "1.5.7"})
    assert changed() == {"prod/app"}
    linked.commit()
    linked.write({"shared/app/prod.tfvars": ""})
    assert changed() == {"prod/app", "shared/app"}
