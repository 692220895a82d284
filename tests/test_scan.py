import pytest
from support import estates
from support.box import requires
from support.estates import calls


@pytest.fixture
def repository(box):
    box.put("terraform", "1.9.8", "1.10.5")
    box.write(estates.FILES)
    box.commit()
    return box


def roots(box, *arguments):
    return sorted({path for path, _ in estates.versions(box, *arguments)})


def test_the_table(repository):
    repository.write({"broken/main.tf": "", "broken/.terraform-version": "?"})
    assert repository.tenv("scan").ok().out.splitlines() == [
        "ROOT    TOOL        VERSION   INSTALLED  REASON",
        "broken  terraform   ?         -          unresolved: broken/.terraform-version:1: '?' is not a version or a constraint; write one such as 1.9.8, 1.9, '~> 1.9.0' or latest",
        'live/a  terraform   1.9.8     yes        required_version ">= 1.5" at modules/app/main.tf:2, and 1 more',
        'live/a  terragrunt  >= 0.60   no         terragrunt_version_constraint ">= 0.60" at live/root.hcl:1',
        "pinned  terraform   1.5.7     no         pinned by pinned/.terraform-version:1",
        'plain   terraform   1.9.8     yes        required_version ">= 1.5" at modules/app/main.tf:2, and 1 more',
        'tofu    tofu        ~> 1.9.0  no         required_version "~> 1.9.0" at tofu/main.tf:2',
    ]
    assert roots(repository, "live") == ["a"]


def test_what_is_a_root(box):
    box.write(
        {
            "main.tf": calls("./called") + calls("./stateful", "s") + calls("./cloudy", "c"),
            "called/main.tf": "",
            "stateful/main.tf": 'terraform {\n  backend "s3" {}\n}',
            "cloudy/main.tf.json": '{"terraform": {"cloud": {}}}',
            "examples/one/main.tf": calls("../.."),
            "old/terragrunt.hcl": "",
            "old/unit/terragrunt.hcl": "include { path = find_in_parent_folders() }",
            "stacks/a/stack.tm.hcl": "stack {}",
            "stacks/globals.tm": "globals {}",
            "docs/README.md": "",
        }
    )
    assert roots(box) == [".", "cloudy", "examples/one", "old/unit", "stacks/a", "stateful"]
    [undecided] = [row for row in box.tenv("scan", "--json").json() if row["path"] == "."]
    assert undecided["tool"] is None and "nothing says whether" in undecided["error"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"README.md": "x"}, []),
        ({"pinned/prod.tfvars": "x"}, ["pinned"]),
        ({"modules/base/templates/x.tpl": "x"}, ["live/a", "plain"]),
        ({"modules/base/main.tf": None}, ["live/a", "plain"]),
        ({"live/root.hcl": "# x"}, ["live/a"]),
        ({"live/.terragrunt-version": "1.0.6"}, ["live/a"]),
        ({"pinned/.terraform-version": None}, ["pinned"]),
        ({".terraform-version": "1.9.8"}, ["live/a", "plain"]),
        ({"live/env.hcl": "# x"}, ["live/a"]),
        ({"shared/user-data.tpl": "x"}, ["tofu"]),
        ({"tenv.lock": 'format = 1\n[roots]\n"plain" = { terraform = "1.9.8" }'}, ["plain"]),
    ],
)
def test_changed(repository, change, expected):
    box = repository
    box.write(
        {
            "live/root.hcl": 'inputs = read_terragrunt_config(find_in_parent_folders("env.hcl")).locals'
        }
    )
    box.write({"tofu/data.tf": 'locals { x = file("../shared/user-data.tpl") }'})
    box.commit()
    box.git("checkout", "-q", "-b", "topic")
    box.git("checkout", "-q", "main")
    box.write(
        {"tofu/more.tf": requires(">= 1")}
    )  # main has moved on, which is not this branch's doing
    box.commit()
    box.git("checkout", "-q", "topic")
    for name, content in change.items():
        box.write({name: content}) if content else (box.project / name).unlink()
    assert roots(box, "--changed", "main") == expected
    box.commit()
    assert roots(box, "--changed", "main...HEAD") == expected


def test_changed_needs_a_commit_and_never_takes_an_option(repository):
    repository.tenv("scan", "--changed=--output=x").fails("git knows no commit")


def test_changed_sees_what_another_root_read_first(repository):
    unit = estates.UNIT + estates.SOURCE
    repository.write({"live/b/terragrunt.hcl": unit, "live/b/.terraform-version": "1.9.8"})
    repository.write({"live/c/terragrunt.hcl": unit})
    repository.commit()
    repository.write({"live/.terraform-version": "1.9.8"})
    assert roots(repository, "--changed", "HEAD") == ["live/a", "live/c"]
    repository.commit()
    (repository.project / "live/.terraform-version").unlink()
    assert roots(repository, "--changed", "HEAD") == ["live/a", "live/c"]


def test_verbose_says_why_a_directory_is_no_root(repository):
    repository.write({"modules/spare/main.tf": "", "old/main.tf": ""})
    repository.write({"tenv.toml": 'engine = "terraform"\nexclude = ["old"]\n'})
    assert repository.tenv("scan").ok().err == ""
    assert [
        line for line in repository.tenv("scan", "-v").ok().err.splitlines() if "no root" in line
    ] == [
        "tenv: modules/app is no root: it is the source of the unit live/a",
        "tenv: modules/base is no root: modules/app calls it as a module",
        "tenv: modules/spare is no root: it lies among modules or tests, and has no provider, backend or .tfvars",
        "tenv: old is no root: tenv.toml:2 excludes it",
    ]


def test_a_catalog_of_stack_templates_is_locked_checked_and_synced(box, site):
    estates.publish(site)
    box.write(
        {
            ".tool-versions": "opentofu 1.11.5\nterragrunt 1.0.6\n",
            "units/db/terragrunt.hcl": estates.UNIT,
            "live/root.hcl": "",
            "live/eu/terragrunt.stack.hcl": 'unit "db" {\n  source = "../../units/db"\n}\n',
        }
    )
    box.commit()
    assert "with 1 root" in box.tenv("lock").ok().err
    box.tenv("check").ok()
    box.tenv("sync", "--locked").ok()
    assert roots(box) == ["live/eu"] and box.installed("terragrunt") == ["1.0.6"]
