"""A path in a message is relative where that is shorter, and right from where its reader is."""

import os

import pytest
from support.asking import lock_text
from support.binaries import posix_only, real
from support.box import settle
from support.edited import follow_advice

from tenv.short_paths import shortened

pytestmark = posix_only


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{here}/a.tf:1: bad", "a.tf:1: bad"),
        ("by {top}/tenv.lock:6 ({here}/m/b c.tf)", "by ../../tenv.lock:6 (m/b c.tf)"),
        ("in {here}2/a.tf", "in ../app2/a.tf"),
        ("in {here} (old)/a.tf", None),
        ("nothing in {here} asks, nor in {top}", None),
        ("file://{here}/x, /other{here}/x and '{here}/x'", None),
        ("wrote {home}/.tenv/engine", None),
        ("{here}/a.tf: `tenv upgrade {here}/m`", "a.tf: `tenv upgrade {here}/m`"),
        ("`fish_add_path {here}/bin`", None),
        ("`cd '{here}/a`b' && tenv apply {here}/plan`", None),
    ],
)
def test_what_is_shortened(bare, monkeypatch, text, expected):
    places = {"home": bare.home, "top": bare.home / "infra", "here": bare.home / "infra/live/app"}
    places["here"].mkdir(parents=True)
    monkeypatch.chdir(places["here"])
    monkeypatch.setenv("PWD", os.getcwd())
    monkeypatch.setenv("HOME", str(bare.home))
    assert shortened(text.format(**places)) == (expected or text).format(**places)


def test_a_longer_way_is_not_taken(bare, monkeypatch):
    deep = bare.project.joinpath(*"a" * len(str(bare.project)))
    deep.mkdir(parents=True)
    monkeypatch.chdir(deep)
    monkeypatch.delenv("PWD", raising=False)
    text = f"{bare.project}/x; run `cd {bare.project}`"
    assert shortened(text) == text


def test_under_chdir_a_path_starts_from_the_shell(box, site):
    site.publish_all("tofu", "1.9.0", "1.9.1")
    box.put("tofu", "1.9.0")
    box.write({"my app/.opentofu-version": "1.9.0", "my app/main.tf": "", "other/README": ""})
    box.write({"tenv.toml": '[allow]\ntofu = "!= 1.9.0"'})
    box.commit()
    refusal = box.run("tofu", "-chdir=../my app", "plan", cwd="other")
    refusal.refused(" at ../tenv.toml:2", "`tenv upgrade '<project>/my app' --fix`")
    follow_advice(box, refusal, cwd="other")
    assert box.read("my app/.opentofu-version").strip() == "1.9.1"


def test_a_report_on_another_directory_starts_from_there(box):
    box.put("tofu", "1.9.1")
    box.write({"a/b/main.tf": "", "a/b/.opentofu-version": "1.9.1"})
    box.write({"a/tenv.toml": '[allow]\ntofu = "!= 1.9.1"'})
    row = box.tenv("scan", "a").ok().out
    assert " at tenv.toml:2" in row and "`tenv upgrade <project>/a/b --fix`" in row
    assert "at <project>/a/tenv.toml:2" in box.tenv("scan", "a", "--json").json()[0]["refusal"]


def test_a_saved_message_is_not_repeated_to_a_reader_who_is_elsewhere(either):
    either.put("tofu", "1.9.1")
    either.write({"a/.opentofu-version": "1.9.1"})
    (either.project / "link").symlink_to("a")
    settle()
    for env, path in (
        ({"PWD": either.project / "a"}, ""),
        ({"PWD": either.project}, "<project>/a/"),
        ({"PWD": either.project / "a"}, ""),
        ({"PWD": either.project / "a", "_TENV_TERRAGRUNT_DIR": either.project}, "<project>/a/"),
        ({"PWD": either.project / "link"}, "<project>/"),
    ):
        said = either.run("tofu", "plan", cwd="a", env=env | {"TENV_LOG": "debug"}).ok().err
        assert f"pinned by {path}" in said and ("by <project>" in said) == bool(path)


def test_in_terragrunt_s_cache_paths_stay_whole(box):
    box.put("terragrunt", "1.0.6", content=real("terragrunt", "1.0.6"))
    box.write({"tenv.lock": lock_text(unit="tofu 1.9.1, terragrunt 1.0.6"), "m/main.tf": ""})
    box.write({"unit/terragrunt.hcl": 'terraform { source = "../m" }'})
    result = box.run("terragrunt", "plan", cwd="unit", env={"TG_LOG_SHOW_ABS_PATHS": "true"})
    assert result.status and "locked by <project>/tenv.lock:3" in result.err
