"""A thing is said once, at its shortest, and only where somebody can act on it."""

import pytest
from support import backends
from support.asking import lock_text
from support.box import requires
from support.states import backend, state
from support.teams import marks, root


@pytest.fixture
def server(site):
    site.publish_all("terraform", "1.5.7", "1.9.8")
    site.publish("tofu", "1.9.1")
    with backends.Server() as found:
        yield found


def test_only_a_state_that_no_shim_copies_is_to_be_backed_up(box, server):
    box.put("terraform", "1.5.7", "1.9.8")
    box.write({".terraform-version": "1.5.7", "local/terraform.tfstate": state("1.5.7")})
    box.write({f"{name}/main.tf": root(name) for name in ("local", "none")})
    box.write({"remote/main.tf": backend("http", address=f"{server.url}/a")})
    assert box.tenv("upgrade").ok().err.splitlines() == [
        "tenv: warning: this is a minor or major step for remote; back up state first, since an "
        "older version may not read what a newer one writes",
        "tenv: rewrote .terraform-version",
    ]
    assert "downgrade for local, none, remote: " in box.tenv("upgrade", "--to", "1.5.7").ok().err
    assert "back up" not in box.tenv("upgrade", "--remote").ok().err  # which finds no state
    box.put("tofu", "1.9.1")
    for name, is_advised in (("local", False), ("remote", True)):
        assert ("back up" in box.tenv("migrate", name, "--to", "tofu").ok().err) == is_advised
        for pin in (".opentofu-version", "tenv.toml"):
            (box.project / name / pin).unlink(missing_ok=True)
        said = box.tenv("tofu", "use", "-w", "1.9.1", cwd=name).ok().err
        assert "changes the directory's engine" in said and ("back up" in said) == is_advised


def test_a_backend_that_is_out_of_sight_is_to_be_backed_up_too(box, site, server):
    site.publish("terragrunt", "1.0.6")
    unit = 'terraform { source = "git::https://example.invalid/m.git" }'
    box.write({".terraform-version": "1.5.7", "unit/terragrunt.hcl": unit})
    assert "for unit; back up state first" in box.tenv("upgrade", "--to", "1.9.8").ok().err


def test_an_unsure_rename_is_advised_a_read_until_there_is_one(box, server):
    box.write({"a/main.tf": backend("http", address=f"{server.url}/a")})
    box.tenv("lock", "--to", "terraform@1.5.7").ok()
    (box.project / "a").rename(box.project / "b")
    for _ in range(2):
        assert box.tenv("lock").ok().err.endswith("run `tenv lock --remote`\n")


def test_an_entry_that_goes_because_git_ignores_its_root_says_so(box, server):
    box.write({".terraform-version": "1.5.7", "a/main.tf": root("a"), "b/main.tf": root("b")})
    box.git("init", "-q")
    box.tenv("lock").ok()
    box.write({".gitignore": "a"})
    assert "is removed from the lock, since git ignores it" in box.tenv("lock").ok().out


def test_lock_lists_a_few_roots_of_a_row_and_offers_companions_once(box, server):
    box.write({f"root{number:02}/main.tf": requires(">= 1") for number in range(30)})
    box.write({".terraform-version": "1.5.7", ".tflint-version": "0.62.1"})
    assert "root29" in box.tenv("lock", "--dry-run", "-v").ok().out
    first = box.tenv("lock").ok()
    assert first.out.endswith("root06, root07 and 22 more; -v lists them\n")
    assert "to lock tflint too" in first.err
    assert box.tenv("lock") == (0, "", "tenv: tenv.lock is up to date, with 30 roots\n")


def test_a_dispute_is_not_advised_the_read_that_found_it(box, server):
    box.write({"a/main.tf": root("a") + backend("http", address=f"{server.url}/a")})
    box.write({"tenv.toml": 'engine = "terraform"'})
    server.files["/a"] = state("1.9.1", "tofu")
    assert "run `tenv lock --remote`" in box.tenv("lock").ok().err
    box.tenv("lock", "--remote").ok()
    assert "disputed" in marks(box)["a"]
    said = box.tenv("lock").ok().err
    assert "--remote" not in said and said.endswith("run `tenv lock --confirm`\n")
    box.tenv("lock", "--confirm").ok()
    assert marks(box) == {}


@pytest.mark.parametrize("choice", [{".terraform-version": "1.9.8"}, {}])
def test_state_shows_that_a_banned_version_is_refused(box, choice):
    box.put("terraform", "1.9.8")
    box.write(choice or {"tenv.lock": lock_text(**{".": "terraform 1.9.8"})})
    box.write({"main.tf": "", "terraform.tfstate": state("1.5.7")})
    box.write({"tenv.toml": '[allow]\nterraform = "!= 1.9.8"'})
    result = box.tenv("state").ok()
    assert "upgrade, refused\n" in result.out and "is ruled out by [allow]" in result.err
    [row] = box.tenv("state", "--json").ok().json()
    assert row["change"] == "upgrade" and "is ruled out by [allow]" in row["refusal"]
