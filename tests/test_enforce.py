"""`lock --enforce`: the engine itself refuses any other version."""

import shutil

import pytest
from support import estates
from support.binaries import posix_only, real
from support.box import requires, system_path
from support.edited import snapshot

TF, TOFU = "tenv.lock.tf", "tenv.lock.tofu"


@pytest.fixture
def enforced(box, site):
    estates.publish(site)
    box.write(estates.FILES)
    box.commit()
    box.tenv("lock", "--to", "terraform@1.5.7").ok()
    box.tenv("lock", "--confirm", "--enforce").ok()
    box.commit()
    return box


def generated(box):
    paths = box.project.rglob("tenv.lock.*")
    return {p.relative_to(box.project).as_posix(): p.read_text().split('"')[1] for p in paths}


AT_FIRST = {f"{root}/{TF}": "= 1.5.7" for root in ("plain", "pinned", "live/a")}
AT_FIRST[f"tofu/{TOFU}"] = "= 1.9.1"


@posix_only
def test_the_real_engines_refuse_with_no_tenv(enforced):
    box = enforced

    def runs(root, engine, version):
        program = real(engine, version)
        env = {"PATH": ":".join([str(program.parent), *system_path()]), "TG_TF_PATH": engine}
        program = real("terragrunt", "1.0.6") if root == "live/a" else program
        result = box.run(program, "init", "-no-color", cwd=root, env=env)
        assert result.status == 0 or "tenv.lock.t" in result.err, result
        return result.status == 0

    shutil.rmtree(box.project / "live/a/.terragrunt-cache")
    box.write({"tofu/main.tf": "", "live/root.hcl": ""})
    for expected in ([True, False], [False, True]):
        for root in ("plain", "live/a"):
            assert [runs(root, "terraform", each) for each in ("1.5.7", "1.9.8")] == expected
        assert [runs("tofu", "tofu", each) for each in ("1.9.1", "1.11.5")] == expected
        box.tenv("upgrade").ok()
        box.tenv("check").ok()
    assert box.run(real("tofu", "1.11.5"), "fmt", "-check", "-recursive", "tofu") == (0, "", "")


def test_the_files_follow_every_command_and_choose_nothing(enforced, site):
    box = enforced
    assert generated(box) == AT_FIRST
    box.write({"pinned/.terraform-version": "1.10.5"})
    assert "rewrote pinned/tenv.lock.tf" in box.tenv("lock").ok().err
    site.publish("tofu", "1.12.0")
    box.tenv("migrate", "pinned", "--to", "tofu").ok()
    assert 'compatible_with {\n    opentofu = "= 1.12.0"' in box.read(f"pinned/{TF}")
    box.tenv("migrate", "plain", "--to", "tofu").ok()
    assert "warning" not in box.tenv("migrate", "tofu", "--to", "terraform").ok().err
    assert generated(box) == {
        f"pinned/{TF}": "= 1.12.0",
        f"plain/{TOFU}": "= 1.9.1",
        f"live/a/{TF}": "= 1.5.7",
        f"tofu/{TF}": "= 1.9.8",
    }
    box.tenv("check", "--strict").ok()


def test_check_reports_drift_and_lock_mends_it(enforced):
    box, before = enforced, snapshot(enforced)
    text = box.read(f"plain/{TF}")
    box.write({f"plain/{TF}": text.replace("1.5.7", "1.9.8"), f"modules/app/{TF}": text})
    box.write({f"live/a/{TF}": text.replace("\n", "\r\n").encode("utf-8-sig")})
    (box.project / "pinned" / TF).unlink()
    found = [(row["kind"], row["file"]) for row in box.tenv("check", "--json").json()]
    assert found == [("enforcement", f) for f in (f"modules/app/{TF}", f"plain/{TF}", "tenv.lock")]
    box.write({f"live/a/{TF}": text})
    box.tenv("lock").ok()
    assert snapshot(box) == before


def test_a_guess_gets_no_file_even_as_a_copy_of_a_root(enforced):
    box = enforced
    box.write({"new/main.tf": requires(">= 1.1"), f"new/{TF}": box.read(f"plain/{TF}")})
    assert "for new: an unconfirmed entry" in box.tenv("lock", "--enforce").ok().err
    assert generated(box) == AT_FIRST
    box.tenv("lock", "--confirm").ok()
    assert generated(box) == AT_FIRST | {f"new/{TF}": "= 1.5.7"}


def test_a_root_that_another_calls_gets_no_file(enforced):
    box = enforced
    box.write({"plain/more.tf": estates.calls("../pinned", "n")})
    box.write({"pinned/backend.tf": 'terraform {\nbackend "s3" {}\n}\n'})
    assert "for pinned: plain uses it as a module" in box.tenv("lock", "--enforce").ok().err
    assert generated(box).keys() == AT_FIRST.keys() - {f"pinned/{TF}"}
    box.tenv("check").ok()


def test_it_is_asked_for_once_and_can_be_taken_back(enforced):
    box, before = enforced, snapshot(enforced)
    box.write({"tenv.lock": box.read("tenv.lock").replace("enforce = true\n", "")})
    box.tenv("lock").ok()
    assert snapshot(box) == before
    box.tenv("lock", "--no-enforce").ok()
    box.tenv("upgrade").ok()
    assert generated(box) == {} and "enforce" not in box.read("tenv.lock")


def test_a_merge_conflict_in_the_files_is_resolved_with_the_lock_s(enforced):
    box = enforced
    for branch, version in (("a", "1.9.8"), ("b", "1.10.5")):
        box.git("switch", "-qc", branch, "main")
        box.write({"modules/base/main.tf": ""})
        box.tenv("upgrade", "plain", "--to", version).ok()
        box.commit()
    assert box.run("git", "-c", "user.name=a", "-c", "user.email=a@b", "merge", "a").status == 1
    box.tenv("lock", "--only", "plain", "--to", "terraform@1.9.8").ok()
    assert generated(box) == AT_FIRST | {f"plain/{TF}": "= 1.9.8"}


def test_somebody_else_s_file_is_not_overwritten(enforced):
    enforced.write({f"plain/{TF}": "locals {}\n"})
    enforced.tenv("upgrade").fails("is not a file that tenv wrote")


def test_a_caller_under_another_lock_counts(box, site):
    estates.publish(site)
    box.write(
        {"x/a/main.tf": "", "x/tenv.lock": "format = 1", "y/main.tf": estates.calls("../x/a")}
    )
    box.commit()
    result = box.tenv("lock", "x", "--to", "terraform@1.5.7", "--enforce").ok()
    assert "../y uses it as a module" in result.err and generated(box) == {}


def test_it_says_where_a_file_would_have_no_effect(enforced):
    enforced.write({"plain/override.tf": requires(">= 1"), "pinned/.gitignore": "*.lock.*"})
    enforced.git("rm", "-q", f"pinned/{TF}")
    said = enforced.tenv("lock", "--enforce").ok().err
    assert f"plain/{TF} will bind no runner, since the required_version in override.tf" in said
    assert f"pinned/{TF} will bind no runner, since git ignores it" in said


def test_files_without_a_lock_are_reported(enforced):
    (enforced.project / "tenv.lock").unlink()
    assert {row["file"] for row in enforced.tenv("check", "--json").json()} == AT_FIRST.keys()
