"""`lock`, `sync`, and how the shims obey the lock."""

import hashlib
import re
import shutil

import pytest
from support import estates
from support.binaries import posix_only, real, stand_in
from support.box import Box, requires
from support.site import HERE
from support.teams import entries


@pytest.fixture
def repository(box, site):
    estates.publish(site)
    box.write(estates.FILES)
    box.commit()
    return box


@pytest.fixture
def locked(repository):
    repository.tenv("lock", "--to", "terraform@1.9.8").ok()
    return repository


def test_the_format_with_every_platform_s_hash_and_no_download(box, site):
    release = site.publish("tofu", "1.9.1", platforms=["windows_amd64", "darwin_arm64"])
    box.write({"b c/main.tf": "", "a/main.tf": "", ".opentofu-version": "1.9.1"})
    assert box.tenv("lock") == (
        0,
        "TOOL  VERSION  ROOTS   REASON\ntofu  1.9.1    a, b c  pinned by .opentofu-version:1\n",
        "tenv: tenv.lock is written, with 2 roots\n",
    )
    windows, darwin = (hashlib.sha256(each.read_bytes()).hexdigest() for each in release.assets)
    expected = f"""\
# Written by `tenv lock`. Commit it; change it with `tenv upgrade`.
format = 1

[roots]
# a
"a" = {{ tofu = "1.9.1" }}

# b c
"b c" = {{ tofu = "1.9.1" }}

# What `tenv lock` could only guess. The comments help git to merge.
[unconfirmed]
# a

# b c

# The hashes of the downloads. The numbered lines help git to merge them.
[sha256.tofu."1.9.1"]
"tofu_1.9.1_darwin_arm64.zip" = "{darwin}"
"tofu_1.9.1_windows_amd64.zip" = "{windows}"
"""
    assert re.sub(r"# \d+\n", "", box.read("tenv.lock")) == expected
    assert not any(path.endswith(".zip") for path in site.paths)


def test_a_first_lock_says_what_it_chose_and_takes_a_target(repository):
    result = repository.tenv("lock").ok()
    assert "1.5.7    live/a, plain  from its neighbours\n" in result.out
    assert "1.9.1    tofu           the newest release that is allowed\n" in result.out
    assert (
        "3 entries are guesses, so not allowed to change a state: live/a, plain, tofu" in result.err
    )
    assert "for live/a; back up state" in repository.tenv("lock", "--to", "terraform@1.9").ok().err
    result = repository.tenv("lock", "--to", "terraform@1.5", "--to", "tg@0.85.1").ok()
    assert "plain: Terraform 1.9.8 -> 1.5.7 (a downgrade)" in result.out
    assert "an older version may not read state" in result.err
    assert entries(repository) == {
        "live/a": {"terraform": "1.5.7", "terragrunt": "0.85.1"},
        "pinned": {"terraform": "1.5.7"},
        "plain": {"terraform": "1.5.7"},
        "tofu": {"tofu": "1.9.1"},
    }
    assert (
        "plain cannot take Terraform 1.10.5"
        in repository.tenv("lock", "--to", "tf@1.10.5").ok().err
    )
    repository.tenv("lock", "--to", "atmos@1").fails("no root uses Atmos")


def test_it_is_the_same_whoever_runs_it_and_keeps_what_fits(repository, site):
    locked = repository
    locked.tenv("lock").ok()
    first = locked.read("tenv.lock")
    (locked.project / "tenv.lock").unlink()
    locked.put("terraform", "1.6.6")
    locked.write(
        {
            ".terraform-version": "1.6.6",
            ".tenv/Terraform/constraint": "< 1.7",
            ".tenv/engine": "tofu",
        },
        locked.home,
    )
    locked.tenv(
        "lock", cwd="plain", env={"TFENV_TERRAFORM_VERSION": "1.6.6", "TENV_ENGINE": "tofu"}
    ).ok()
    assert locked.read("tenv.lock") == first

    site.publish("terraform", "1.9.9")
    site.publish("terragrunt", "1.2.2")
    site.requests.clear()
    assert "up to date" in locked.tenv("lock").ok().err
    assert (locked.read("tenv.lock"), site.requests) == (first, [])
    locked.write({"live/b/terragrunt.hcl": estates.UNIT + estates.SOURCE})
    shutil.rmtree(locked.project / "tofu")
    locked.tenv("lock").ok()
    assert entries(locked)["live/b"] == {"terraform": "1.5.7", "terragrunt": "1.0.6"}
    assert "tofu" not in locked.read("tenv.lock")


def test_a_file_that_others_do_not_have_gets_a_warning(repository):
    repository.write(
        {".gitignore": "/ignored\nmine_override.tf", "tofu/mine_override.tf": requires("1.11.5")}
    )
    assert "mine_override.tf decides part of the lock" in repository.tenv("lock").ok().err


def test_an_undecided_engine_needs_a_word_and_the_lock_then_declares_it(box, site):
    estates.publish(site)
    box.put("tofu", "1.9.1")
    box.write({"main.tf": requires(">= 1.5")})
    box.tenv("lock").fails("nothing was locked", "run `tenv lock --to tofu` or ")
    box.tenv("lock", "--to", "terraform@1.5.7").ok()
    box.run("tofu", "apply").refused("Terraform is declared by tenv.lock:6")
    box.run("tf", "apply").refused("Terraform 1.5.7 is not installed (locked by")


def test_with_both_engines_pinned_the_lock_settles_a_unit_and_holds_both_for_a_root(box, site):
    estates.publish(site)
    box.put("terraform", "1.5.7")
    box.put("tofu", "1.9.1")
    box.tenv("engine", "tofu").ok()
    box.write({".terraform-version": "1.5.7", "unit/terragrunt.hcl": "", "plain/main.tf": ""})
    box.tenv("lock").ok()
    box.write({".opentofu-version": "1.9.1"})
    assert box.version_of("tf", cwd="unit") == "Terraform v1.5.7"
    box.tenv("lock").ok()
    assert entries(box) == {
        "plain": {"terraform": "1.5.7", "tofu": "1.9.1"},
        "unit": {"terraform": "1.5.7", "terragrunt": "1.0.6"},
    }
    assert box.version_of("tofu", cwd="plain") == "OpenTofu v1.9.1"


@pytest.mark.parametrize("target", ["1.12.0-rc1", "latest-pre"])
def test_a_pre_release_is_locked_only_where_the_shim_will_take_it(box, site, target):
    site.publish_all("tofu", "1.11.5", "1.12.0-rc1")
    box.write({"tenv.toml": 'engine = "tofu"', "open/main.tf": requires(">= 1.6")})
    box.write({"range/main.tf": "", "range/.opentofu-version": "1"})
    box.tenv("lock", "--to", f"tofu@{target}").ok()
    assert "up to date" in box.tenv("lock").ok().err
    box.tenv("sync", "--locked").ok()
    assert box.version_of("tofu", cwd="open") == "OpenTofu v1.12.0-rc1"
    assert box.version_of("tofu", cwd="range") == "OpenTofu v1.11.5"


def test_an_unverified_checksum_file_is_never_locked(repository, site):
    site.publish("terraform", "1.5.7").sums.write_text(f"{'0' * 64}  terraform_1.5.7_{HERE}.zip\n")
    repository.tenv("lock").fails("the signature of")
    assert not (repository.project / "tenv.lock").exists()


def test_the_shims_obey_it(locked):
    box = locked
    box.put("terraform", "1.5.7", "1.9.8", "1.9.9")
    box.put("terragrunt", "1.0.6", "1.2.2")
    box.tenv("tf", "use", "1.9.9").ok()
    assert box.version_of("terraform", cwd="plain") == "Terraform v1.9.8"
    assert (
        box.version_of("terraform", cwd="plain", env={"TFENV_TERRAFORM_VERSION": "1.9"})
        == "Terraform v1.9.8"
    )
    assert box.version_of("terraform", cwd="plain", env={"HOME": box.project}) == "Terraform v1.9.8"
    assert box.version_of("terragrunt", "run", "--all", "plan", cwd="live") == "Terragrunt v1.0.6"
    box.run("terraform", cwd="plain", env={"TFENV_TERRAFORM_VERSION": "1.9.9"}).refused(
        "`tenv tf exec 1.9.9 -- ARGS`"
    )
    assert box.tenv("tf", "exec", "1.9.9", cwd="plain").ok().out == "Terraform v1.9.9\n"
    box.write({"plain/v.tf": requires("< 1.9")})
    box.run("terraform", cwd="plain").refused(
        "tenv.lock:12: the locked Terraform 1.9.8 no longer fits", "run `tenv lock`"
    )
    box.write({"plain/.terraform-version": "1.5.7"})
    assert box.version_of("terraform", cwd="plain") == "Terraform v1.5.7"


def test_above_units_locked_to_different_terragrunts_nothing_is_guessed(box):
    box.put("terragrunt", "0.79.3", "0.85.1", "1.0.6")
    box.write(
        {
            "tenv.lock": 'format = 1\n[roots]\n"a" = { terragrunt = "0.79.3" }\n"b" = { terragrunt = "0.85.1" }\n'
        }
    )
    box.run("terragrunt", "run", "--all", "apply").refused("lock Terragrunt 0.79.3", "and 0.85.1")
    box.run("terragrunt", "run", "--all", "apply", env={"TG_VERSION": "1.0.6"}).refused(
        "TG_VERSION asks for 1.0.6", "`tenv tg exec 1.0.6 -- ARGS`"
    )


@pytest.mark.parametrize("generated", [".terragrunt-stack/app", "app"])
def test_a_generated_unit_has_its_stack_s_entry(box, generated):
    box.put("terraform", "1.5.7", "1.9.8")
    box.write({"live/terragrunt.stack.hcl": "", f"live/{generated}/terragrunt.hcl": ""})
    box.write({"tenv.lock": 'format = 1\n[roots]\n"live" = { terraform = "1.5.7" }\n'})
    assert box.version_of("tf", cwd=f"live/{generated}") == "Terraform v1.5.7"
    box.write({f"live/{generated}/v.tf": requires(">= 1.9")})
    box.run("tf", f"-chdir=live/{generated}").refused(
        "tenv upgrade <project>/live --to terraform@VERSION"
    )
    box.write({f"live/{generated}/.terraform-version": "1.9.8"})  # which no `lock` could follow
    assert box.run("tf", "apply", cwd=f"live/{generated}").ok().err == ""


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("format = 2", "format 2 is newer than this tenv reads; upgrade tenv"),
        ("format = 1\n[roots\n", "tenv.lock:2: not valid TOML"),
        (
            'format = 1\n[roots]\n"." = { tofu = "../../x" }',
            "tenv.lock:3: '../../x' is not an exact version",
        ),
        ("", "format number is missing"),
    ],
)
def test_a_damaged_or_newer_lock_is_refused_and_kept(box, text, phrase):
    box.put("tofu", "1.9.1")
    box.write({"tenv.lock": text, "main.tf": "", "tenv.toml": 'engine = "tofu"'})
    box.run("tofu", "plan").refused(phrase)
    box.tenv("lock").fails(phrase)
    assert box.read("tenv.lock") == text


def test_sync_installs_what_the_repository_needs_and_bare_install_only_this_directory_s(
    repository, site
):
    box = repository
    box.write({".tool-versions": "terramate 0.17.2"})
    site.publish("terramate", "0.17.2")
    box.tenv("install", cwd="tofu").ok()
    assert [box.installed(tool) for tool in ("tofu", "terraform", "terramate")] == [
        ["1.9.1"],
        [],
        ["0.17.2"],
    ]
    synced = [(row["tool"], row["version"]) for row in box.tenv("sync", "--json").ok().json()]
    assert synced == [
        ("terraform", "1.5.7"),
        ("terraform", "1.9.8"),
        ("terragrunt", "1.0.6"),
        ("terramate", "0.17.2"),
        ("tofu", "1.9.1"),
    ]
    box.tenv("lock").ok()
    assert len(box.tenv("sync", "--locked", "--json").ok().json()) == 4
    site.requests.clear()
    box.write({"bad/main.tf": requires("?")})
    assert box.tenv("sync").fails("bad/main.tf:2", "in place: ") and site.requests == []


def test_sync_locked_needs_a_current_lock_and_no_list(repository, site):
    repository.tenv("sync", "--locked").fails("there is no tenv.lock")
    repository.tenv("lock").ok()
    site.requests.clear()
    repository.tenv("sync", "--locked").ok()
    assert not any(path.endswith("/") for path in site.paths)
    repository.write({"pinned/.terraform-version": "1.9.8"})
    repository.tenv("sync", "--locked").fails(
        "the lock is stale", "pinned is locked to Terraform 1.5.7"
    )


def test_hashes_are_enforced_against_what_is_installed(repository, site):
    box, genuine = repository, stand_in("tofu", "1.9.1")
    site.publish("tofu", "1.9.1", genuine + b"# another build\n")
    box.tenv("tofu", "install", "1.9.1").ok()
    site.publish("tofu", "1.9.1", genuine)
    box.put("terraform", "1.5.7", content=b"from the Go tenv, with no receipt")
    box.tenv("lock").ok()
    box.run("tofu", "plan", cwd="tofu").refused(
        "a download that tenv.lock does not name", "tenv sync --locked"
    )
    box.tenv("sync", "--locked").ok()
    assert box.binary("tofu", "1.9.1").read_bytes() == genuine
    assert box.version_of("terraform", cwd="pinned") == "Terraform v1.5.7"
    box.binary("tofu", "1.9.1").write_bytes(b"changed in a CI cache")
    box.tenv("sync", "--locked").ok()
    assert box.binary("tofu", "1.9.1").read_bytes() == genuine


@pytest.mark.parametrize("validation", ["signature", "sha", "none"])
def test_a_release_replaced_and_validly_signed_again_is_refused(locked, site, validation):
    site.publish("tofu", "1.9.1", b"replaced")
    locked.env |= {"TENV_VALIDATION": validation, "TENV_AUTO_INSTALL": "true"}
    phrase = "but should be" if validation == "none" else "is not the one that tenv.lock names"
    locked.tenv("sync", "--locked").fails(phrase)
    locked.tenv("tofu", "install", "1.9.1").fails(phrase)
    locked.run("tofu", "plan", cwd="tofu").refused(phrase)
    assert locked.installed("tofu") == []


@posix_only
def test_with_real_binaries_a_second_home_gets_the_same_bytes(box, site):
    versions = {"terraform": "1.5.7", "tofu": "1.9.1", "terragrunt": "1.0.6"}
    for tool, version in versions.items():
        site.publish(tool, version, real(tool, version).read_bytes())
    box.write(estates.FILES | {"live/root.hcl": ""})
    box.commit()
    box.tenv("lock").ok()
    for tool, newer in (("terraform", "1.9.8"), ("tofu", "1.9.9"), ("terragrunt", "1.2.2")):
        site.publish(tool, newer)

    second = Box(box.top / "second")
    second.env |= site.variables
    box.commit()
    second.git("clone", "-q", box.project, ".")
    second.tenv("setup").ok()
    second.tenv("sync", "--locked").ok()
    for tool, version in versions.items():
        assert second.installed(tool) == [version]
        assert second.binary(tool, version).read_bytes() == real(tool, version).read_bytes()
    second.run("tofu", "apply", "-auto-approve", cwd="tofu").ok()
    assert '"terraform_version":"1.9.1"' in second.read("tofu/terraform.tfstate").replace(" ", "")
    assert (
        "Terraform v1.5.7"
        in second.run("terragrunt", "run", "--", "version", cwd="live/a").ok().out
    )


def test_install_locked_needs_only_this_directory_s_entry(locked):
    locked.write({"tofu/main.tf": requires("~> 1.11"), "new/main.tf": ""})
    locked.tenv("install", "--locked", cwd="live/a", env={"TG_VERSION": "0.85.1"}).ok()
    installed = [locked.installed(tool) for tool in ("terraform", "terragrunt", "tofu")]
    assert installed == [["1.9.8"], ["1.0.6"], []]
    locked.tenv("install", "--locked", cwd="tofu").fails("tofu is locked to OpenTofu 1.9.1, but")
    locked.tenv("install", "--locked", cwd="new").fails("new uses Terraform, but has no entry")
    assert "`tenv sync` installs for every root" in locked.tenv("install").err
    (locked.project / "tenv.lock").unlink()
    locked.tenv("install", "--locked", cwd="plain").fails("there is no tenv.lock")


def test_sync_frozen_reads_only_the_lock_and_enforces_its_hashes(locked, site):
    locked.write({"layer/tenv.lock": locked.read("tenv.lock"), "layer/tenv.toml": "?"}, locked.top)
    site.publish("tofu", "1.9.1", b"replaced")
    locked.tenv("sync", "--frozen", cwd="../layer").fails(
        "is not the one that tenv.lock names",
        "in place: Terraform 1.5.7, Terraform 1.9.8, Terragrunt 1.0.6\n",
    )
    locked.write({"tenv.lock": 'format = 1\n[roots]\n"a" = { tofu = "1.9.1" }'})
    locked.tenv("sync", "--frozen").fails("tenv.lock:3: OpenTofu 1.9.1 has no hashes")


def test_scan_names_the_command_that_a_pipeline_runs(repository):
    repository.write({"stacks/atmos.yaml": ""})
    rows = repository.tenv("scan", "--json").ok().json()
    assert {(row["path"], row["command"]) for row in rows} == {
        ("live/a", "terragrunt"),
        ("pinned", "terraform"),
        ("plain", "terraform"),
        ("stacks", None),
        ("tofu", "tofu"),
    }
