import pytest
from support import estates
from support.binaries import posix_only
from support.box import requires

ATLANTIS = """\
version: 3
defaults: &old
  terraform_version: v1.5.7
projects:
  - dir: pinned
    <<: *old
  - dir: ./plain/
    terraform_version: {}
  - dir: tofu
    terraform_distribution: {}
"""


@pytest.fixture
def locked(box, site):
    estates.publish(site)
    box.write(estates.FILES)
    box.commit()
    box.tenv("lock", "--to", "terraform@1.9.8").ok()
    site.requests.clear()
    return box


def test_a_sound_repository_passes_offline(locked, site):
    locked.write(
        {
            "atlantis.yaml": ATLANTIS.format("1.9.8", "opentofu")
            .replace("\n", "\r\n")
            .encode("utf-8-sig")
        }
    )
    locked.write({"pinned/.tool-versions": "terraform 1.5"})
    locked.tenv("lock", "--confirm").ok()
    assert locked.tenv("check", env={"TENV_ENGINE": "tofu"}) == (
        0,
        "",
        "tenv: no problems in 4 roots\n",
    )
    assert site.requests == []


def test_a_part_with_its_own_lock_is_checked_on_its_own(locked):
    locked.write({"team/tenv.lock": "format = 1", "team/.atmos-version": "?"})
    assert "team" in locked.tenv("check").ok().err
    assert "'?' is not a version" in locked.tenv("check", cwd="team").out


@pytest.mark.parametrize(
    ("files", "kind", "line"),
    [
        (
            {"pinned/main.tf": requires(">= 1.9")},
            "conflict",
            'pinned/.terraform-version:1: Terraform 1.5.7, pinned by pinned/.terraform-version:1, conflicts with required_version ">= 1.9" at pinned/main.tf:2',
        ),
        ({"tofu/.opentofu-version": "1.11"}, "conflict", "tofu/main.tf:2: no version of OpenTofu can satisfy '1.11' (pinned by tofu/.opentofu-version:1)"),
        ({"pinned/mise.toml": '[tools]\nterraform = "1.9.8"'}, "pins-disagree", "pinned/mise.toml:2: Terraform is pinned to 1.9.8 here, but to 1.5.7 by"),
        ({"tofu/.terraform-version": "1.5.7"}, "pins-disagree", "tofu/.terraform-version:1: this pins Terraform, but tofu/tenv.toml:1 declares OpenTofu"),
        ({"docs/.atmos-version": "\n?"}, "invalid", "docs/.atmos-version:2: '?' is not a version"),
        ({"docs/.tool-versions": "\nterraform@1.5.7"}, "invalid", "docs/.tool-versions:2: 'terraform@1.5.7' pins nothing"),
        ({"docs/tenv.toml": '\nci-only = ["apply"]'}, "misspelled-key", "docs/tenv.toml:2: the key 'ci-only' is ignored; did you mean 'ci_only'?"),
        ({"pinned/tenv.toml": '[allow]\ntf = "!= 1.5.7"'}, "not-allowed", 'pinned/.terraform-version:1: this asks for Terraform 1.5.7, which is ruled out by [allow] "!= 1.5.7" at pinned/tenv.toml:2; run `tenv upgrade --fix`'),
        ({"plain/tenv.toml": '[allow]\ntf = "!= 1.9.8"'}, "not-allowed", "tenv.lock:12: plain is locked to Terraform 1.9.8, which is ruled out by"),
        ({"new/main.tf": ""}, "stale-lock", "tenv.lock:1: new uses Terraform, but has no entry for it; run `tenv lock`"),
        ({"tofu/main.tf": requires("~> 1.11")}, "stale-lock", "tenv.lock:15: tofu is locked to OpenTofu 1.9.1, but asks for '~> 1.11'"),
        ({"tenv.toml": "", "new/main.tf": ""}, "undecided-engine", "new/main.tf:1: nothing says whether new uses OpenTofu or Terraform"),
        ({"atlantis.yaml": ATLANTIS.format("1.10", "opentofu")}, "atlantis", "atlantis.yaml:8: terraform_version is 1.10, but plain needs Terraform 1.9.8 (locked by"),
        ({"atlantis.yaml": ATLANTIS.format("1.9.8", "terraform")}, "atlantis", "atlantis.yaml:10: terraform_distribution is terraform, but tofu uses OpenTofu"),
        ({"atlantis.yaml": "a:\n- b\n]\n"}, "invalid", "atlantis.yaml:3: not valid YAML"),
    ],
)  # fmt: skip
def test_each_finding_has_a_file_and_a_line(locked, files, kind, line):
    locked.write(files)
    result = locked.tenv("check")
    assert (result.status, result.out[: len(line)], result.out.count("\n")) == (1, line, 1)
    [finding] = locked.tenv("check", "--json").json()
    assert finding["kind"] == kind and line.startswith(f"{finding['file']}:{finding['line']}: ")


@posix_only
def test_the_advice_on_a_banned_pin_works_where_a_constraint_holds_it_too(locked):
    locked.write({"pinned/main.tf": requires("~> 1.5.0")})
    locked.write({"pinned/tenv.toml": '[allow]\nterraform = ">= 1.6"'})
    said = locked.tenv("check").out
    assert said.endswith("; run `tenv upgrade --fix --constraints`\n")
    locked.tenv("upgrade", "--fix", "--constraints").ok()
    locked.tenv("check").ok()


@posix_only
def test_annotations_and_a_hostile_name_stays_text(box):
    box.write({"::add-mask::a,b%\n::stop-commands::x/.terraform-version": "?"})
    lines = box.tenv("check", env={"GITHUB_ACTIONS": "true"}).out.splitlines()
    assert len(lines) == 2 and lines[0].startswith("./::add-mask")
    assert lines[1].startswith(
        "::error file=%3A%3Aadd-mask%3A%3Aa%2Cb%25\\n%3A%3Astop-commands%3A%3Ax/.terraform-version,line=1,title=tenv invalid::'?' is not"
    )


def test_locked_needs_a_lock(locked):
    locked.tenv("check", "--locked").ok()
    (locked.project / "tenv.lock").unlink()
    locked.tenv("check").ok()
    assert locked.tenv("check", "--locked")[:2] == (
        1,
        "tenv.lock:1: there is no lock; run `tenv lock`, and commit the file\n",
    )


def test_what_is_only_doubtful_is_said_and_passes(locked):
    guarded = 'engine = "terraform"\ncolour = "red"\n[allow]\nterraform = ">= 1.5"\n'
    locked.write({"tenv.toml": guarded})
    locked.write({"live/root.hcl": 'terraform_version_constraint = run_cmd("cat", "version")'})
    locked.write({"tofu/mise.toml": '[tools]\natmos = "1.1.0"'})
    locked.write({"tofu/.config/mise.toml": '[tools]\natmos = "1.2.0"'})
    (locked.project / "tenv.lock").unlink()
    said = locked.tenv("check").ok().err
    assert "live/root.hcl:1 could not be evaluated" in said
    assert 'tenv.toml:4: an older tenv would ignore [allow]; put `requires_tenv = ">= 0.2"`' in said
    locked.commit()  # which ends the hint for its author's colleagues, and in CI
    assert "older tenv" not in locked.tenv("check").ok().err
    assert "older tenv" in locked.tenv("check", "-v").ok().err
    locked.write({"tenv.toml": 'requires_tenv = ">= 0.2"\n' + guarded})
    assert "older tenv" not in locked.tenv("check").ok().err
