"""Others' files in the store and in a mirror, and others' programs that have a shim's name."""

import os
import shlex

from support.binaries import posix_only

WRAPPER = "#!/bin/sh\necho the wrapper\n"


def follow(box, said, **options):
    return box.run(*shlex.split(said.split("`")[1]), **options).ok()


def test_uninstalling_a_version_leaves_the_user_s_files(box):
    box.put("terraform", "0.12.31", "1.5.7")
    folder, theirs = box.root / "Terraform", ["README.md", "terraform-provider-ours"]
    box.write(dict.fromkeys([*theirs, "last-use.txt"], ""), folder / "0.12.31")
    box.write({"1.5.7/LICENSE.txt": "", "1.5.7/.last-use.txt.tenv-00.tmp": ""}, folder)
    assert box.tenv("tf", "uninstall", "all", "--yes").ok().err == (
        "tenv: removed Terraform 0.12.31; the other files in ~/.tenv/Terraform/0.12.31 stay\n"
        "tenv: removed Terraform 1.5.7\n"
    )
    assert "half-installed" not in box.tenv("doctor").ok().out
    assert "is not installed" in box.tenv("tf", "uninstall", "0.12.31").ok().err
    assert os.listdir(folder) == ["0.12.31"] and sorted(os.listdir(folder / "0.12.31")) == theirs


@posix_only
def test_of_a_linked_directory_only_the_link_is_removed(box):
    box.write({"build/tofu": "", "build/main.go": ""})
    link = box.root / "OpenTofu/1.9.1"
    link.parent.mkdir()
    link.symlink_to(box.project / "build")
    assert box.tenv("tofu", "uninstall", "1.9.1") == (0, "", "tenv: removed OpenTofu 1.9.1\n")
    assert not link.is_symlink() and len(os.listdir(box.project / "build")) == 2


def test_an_install_clears_only_its_own_kind_of_debris(box, site):
    site.publish("tofu", "1.9.1")
    box.write({"site/index.html": "", "Terraform-1.6.0-rc1@0123abcd/x": ""}, box.root / ".staging")
    box.tenv("tofu", "install", "1.9.1").ok()
    assert os.listdir(box.root / ".staging") == ["site"]


def test_a_mirror_keeps_an_index_that_it_did_not_write(box, site):
    site.publish_all("terraform", "1.5.7", "1.9.8")
    pages = ("terraform/index.html", "terraform/1.5.7/index.json")
    box.write(dict.fromkeys((*pages, ".download.tmp"), "ours"))
    assert box.tenv("mirror", ".", "tf@1.5.7").ok().err.count("so it is kept as index.") == 2
    assert "kept" not in box.tenv("mirror", ".", "tf@1.9.8").ok().err
    assert {box.read(name) for name in (*(f"{p}.kept" for p in pages), ".download.tmp")} == {"ours"}
    assert "1.9.8/" in box.read(pages[0]) and "kept" not in box.read("terraform/1.5.7/index.html")


@posix_only
def test_setup_keeps_a_link_that_leads_nowhere_for_now(bare):
    bare.write({"bin/notes.tenv-old": "mine"}, bare.root)
    (bare.root / "bin/tofu").symlink_to("/unmounted/tofu")
    assert "kept as tofu.kept" in bare.tenv("setup").ok().err
    assert os.readlink(bare.root / "bin/tofu.kept") == "/unmounted/tofu"
    assert (bare.root / "bin/notes.tenv-old").exists()


@posix_only
def test_a_hidden_wrapper_is_named_once_and_the_advice_brings_it_back(bare):
    tf, terragrunt = (bare.put_on_path(name, WRAPPER) for name in ("tf", "terragrunt"))
    bare.put_on_path("terraform", b"\x7fELF, the real one")
    bare.put_on_path("tofu", "#!/bin/bash\nTOFUENV_ROOT=x\n")
    said = (
        f"tenv's shims hide {terragrunt}, {tf}; to keep using those, "
        "run `tenv setup --only tofu,terraform,terramate,atmos`\n"
    )
    assert bare.tenv("setup", "--quiet") == (0, "", f"tenv: warning: {said}")
    assert bare.tenv("setup", "--quiet") == (0, "", "")
    assert f"note   {said}" in bare.tenv("doctor").ok().out
    follow(bare, said)
    assert bare.run("tf").out == bare.run("terragrunt").out == "the wrapper\n"
    assert "hide" not in bare.tenv("doctor").ok().out

    said = bare.tenv("setup", "-q", "--only", "tf", env={"PATH": bare.programs}).ok().err
    assert said.endswith(f"hides {tf}; to keep using that, take ~/.tenv/bin off PATH\n")


@posix_only
def test_a_wrapper_that_comes_first_is_not_hidden_and_need_not_go(bare):
    bare.put_on_path("tf", WRAPPER)
    bare.env["PATH"] = f"{bare.programs}{os.pathsep}{bare.env['PATH']}"
    assert bare.tenv("setup", "--quiet") == (0, "", "")
    result = bare.tenv("doctor", "--json")
    [fault] = (each for each in result.json() if each["status"] == "fault")
    assert result.status == 1 and fault["message"].endswith("shadows tenv's tf")
    follow(bare, fault["mend"])
    bare.tenv("doctor").ok()
    assert not (bare.root / "bin/tf").exists()


@posix_only
def test_doctor_gives_the_line_for_path_once(box):
    for name in ("tofu", "terraform"):
        box.put_on_path(name, b"\x7fELF")
    out = box.tenv("doctor", env={"PATH": f"{box.programs}{os.pathsep}{box.env['PATH']}"}).out
    assert (out.count("shadows"), out.count("export PATH")) == (2, 1)
