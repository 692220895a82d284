import pytest
from support.box import requires


def test_it_names_the_winner_the_losers_and_the_conflict(box):
    box.put("terraform", "1.5.7", "1.10.5")
    box.put("terragrunt", "1.0.6")
    box.write({"Terraform/version": "1.10.5"}, box.root)
    box.write({".tool-versions": "terraform 1.9.8\nterragrunt 1.0\n"})
    box.write({"app/.terraform-version": "# old state\n1.5.7", "app/v.tf": requires(">= 1.9")})
    expected = """\
Engine: Terraform
  because     it is declared by .terraform-version:2
  basis       chosen

Terraform 1.5.7
  because     pinned by .terraform-version:2
  basis       chosen
  binary      ~/.tenv/Terraform/1.5.7/terraform
  conflict    Terraform 1.5.7 (pinned by .terraform-version:2) conflicts with required_version ">= 1.9" at v.tf:2
  passed over 1.9.8 from ../.tool-versions:1: a nearer or stronger pin comes first
  passed over 1.10.5 from ~/.tenv/Terraform/version:1: your default counts only where nothing is pinned

Terragrunt 1.0.6
  because     the highest installed match for '1.0' (pinned by ../.tool-versions:2)
  basis       chosen
  binary      ~/.tenv/Terragrunt/1.0.6/terragrunt
"""
    assert box.tenv("why", cwd="app") == (0, expected, "")


def test_as_json(box):
    box.put("terraform", "1.5.7", "1.10.5")
    box.write({"Terraform/version": "1.10.5"}, box.root)
    box.write({"v.tf": requires("~> 1.5.0")})
    report = box.tenv("why", "terraform", "--json").ok().json()
    place = {"file": "<project>/v.tf", "line": 2, "variable": None}
    rule = 'required_version "~> 1.5.0" at <project>/v.tf:2'
    assert report["tools"] == [
        {
            "tool": "terraform",
            "version": "1.5.7",
            "installed": True,
            "binary": "~/.tenv/Terraform/1.5.7/terraform",
            "request": "~> 1.5.0",
            "source": "constraints",
            "basis": "guessed",
            "reason": rule,
            **place,
            "constraints": [
                {"name": "required_version", "constraint": "~> 1.5.0", "conflict": False, **place}
            ],
            "passed_over": [
                {"request": "1.10.5", "reason": f"your default does not fit {rule}"}
                | {"file": "~/.tenv/Terraform/version", "line": 1, "variable": None}
            ],
            "notices": [],
            "warnings": [],
            "on_apply": [],
            "errors": [],
            "refused": False,
            "refusal": None,
        }
    ]
    assert (report["engine"]["engine"], report["engine"]["declared"]) == ("terraform", False)
    assert {"name": "<project>/.terraform-version", "result": "absent"} in report["looked_at"]


@pytest.mark.parametrize(
    ("pin", "name", "conflict"),
    [("1.12.0", "v.tf", False), ("1.11.5", "v.tf", True), ("1.12.0", "v.tofu", True)],
)
def test_opentofu_1_12_does_not_conflict_with_a_tf_file(box, pin, name, conflict):
    box.write({".opentofu-version": pin, name: requires("~> 1.5.0")})
    [tool] = box.tenv("why", "--json").ok().json()["tools"]
    assert [each["conflict"] for each in tool["constraints"]] == [conflict]


def test_a_missing_version_an_undecided_engine_and_a_fault_are_explained(box):
    assert "Nothing in this directory uses a tool" in box.tenv("why").ok().out
    box.write({"v.tf": requires(">= 1.6")})
    out = box.tenv("why").ok().out
    assert "Engine: undecided" in out and "not installed; run `tenv tofu install`" in out
    box.write({".opentofu-version": "oops"})
    result = box.tenv("why")
    assert result.status == 1 and "error       .opentofu-version:1: 'oops' is not" in result.out
    assert "refused     `terraform` may only" in box.tenv("why", "tf").ok().out
    assert "absent      tenv.toml" in box.tenv("why", "-v").out


def test_it_lists_the_file_that_init_leaves(box):
    box.put("terraform", "1.9.8")
    box.write({"v.tf": requires(">= 1.5"), ".terraform/terraform.tfstate": '{"type": "s3"}'})
    looked_at = box.tenv("why", "--json").ok().json()["looked_at"]
    assert {"name": "<project>/.terraform/terraform.tfstate", "result": "read"} in looked_at
