"""The order of sources, and the guards, asked in process."""

import pytest
from support.asking import answer, lock_text, outcome
from support.box import requires

from tenv.resolve.ranges import by_smallest_step
from tenv.version import Version


@pytest.fixture
def box(bare):
    bare.put("terraform", "1.5.7", "1.6.6", "1.9.8", "1.15.5")
    bare.put("tofu", "1.9.1", "1.11.5")
    bare.put("terragrunt", "0.85.1", "1.0.6")
    return bare


@pytest.mark.parametrize(
    ("files", "env", "version", "source"),
    [
        ({}, {}, "1.15.5", "newest-installed"),
        ({"v.tf": requires("< 1.10")}, {}, "1.9.8", "constraints"),
        ({"v.tf": requires("< 1.10")}, {"TFENV_TERRAFORM_DEFAULT_VERSION": "1.6"}, "1.6.6", "default"),
        ({"v.tf": requires("> 1.7")}, {"TFENV_TERRAFORM_DEFAULT_VERSION": "1.6"}, "1.15.5", "constraints"),
        ({".terraform-version": "1", "tenv.lock": lock_text(**{".": "terraform 1.6.6"})}, {}, "1.6.6", "lock"),
        ({".terraform-version": "1.5.7", "tenv.lock": lock_text(**{".": "terraform 1.6.6"})}, {}, "1.5.7", "pin"),
        ({".terraform-version": "1.5.7"}, {"TFENV_TERRAFORM_VERSION": "1.9"}, "1.9.8", "variable"),
    ],
)  # fmt: skip
def test_the_order_of_sources(box, files, env, version, source):
    box.write(files)
    choice = answer(box, "terraform plan", env=env).choice
    assert (str(choice.version), choice.demand.reason.source) == (version, source)


def test_an_answer_cannot_be_changed(box):
    found = answer(box, "terraform plan")
    for value in (found, found.choice, found.choice.demand):
        with pytest.raises(AttributeError, match="cannot be changed"):
            value.version = None


def test_a_refused_call_still_says_what_was_chosen_and_may_not_install(box):
    box.write({".opentofu-version": "1.9.1", "v.tf": requires("1.7.5")})
    found = answer(box, "terraform apply")
    assert "is refused, since OpenTofu is declared" in str(found.refusal)
    assert (str(found.choice.version), found.may_install) == ("1.7.5", False)


@pytest.mark.parametrize(
    ("flags", "added", "is_destroy"),
    [
        *((f"-destroy={word}", "", True) for word in ("1", "t", "T", "true", "True", "TRUE")),
        ("--destroy", "", True),
        ("", "-destroy=T", True),
        ("", "'-destroy'", True),
        ("-destroy=F", "", False),
        ("-destroy -destroy=false", "", False),
        ("-destroy=0", "-destroy", False),
        ("-destroyed", "", False),
    ],
)
def test_a_switch_is_read_as_go_reads_it(box, flags, added, is_destroy):
    box.write({"tenv.toml": 'ci_only = ["destroy"]'})
    found = outcome(box, f"tofu apply {flags}", env={"TF_CLI_ARGS_apply": added})
    assert ("`destroy` is refused" in found) is is_destroy


def test_the_smallest_step():
    known = ["1.4.6", "1.5.0", "1.5.7", "1.6.0", "1.6.6", "1.15.5", "1.3.9"]
    ordered = by_smallest_step(Version(1, 5, 2), list(map(Version.release, known)))
    assert " ".join(map(str, ordered)) == "1.5.7 1.5.0 1.6.6 1.6.0 1.15.5 1.4.6 1.3.9"


class TestAllow:
    @pytest.fixture(autouse=True)
    def _policy(self, box):
        box.write({"tenv.toml": '\n[allow]\nterraform = ">= 1.6, != 1.15.5"', "a/v.tf": ""})

    def test_a_range_and_a_default_skip_what_it_rules_out(self, box):
        assert outcome(box, "terraform plan") == "terraform 1.9.8"
        env = {"TFENV_TERRAFORM_DEFAULT_VERSION": "1.5.7"}
        assert outcome(box, "terraform plan", env=env) == "terraform 1.9.8"
        assert outcome(box, "tofu plan") == "tofu 1.11.5"

    def test_a_nearer_file_adds_to_it_and_cannot_lift_it(self, box):
        box.write({"a/tenv.toml": '[allow]\nterraform = "!= 1.9.8"'})
        assert outcome(box, "terraform plan", cwd="a") == "terraform 1.6.6"

    @pytest.mark.parametrize(
        ("files", "env", "next_step"),
        [
            ({"a/.terraform-version": "1.5.7"}, {}, "--fix`"),
            ({"tenv.lock": lock_text(a="terraform 1.5.7")}, {}, "--fix`"),
            ({"a/v.tf": requires("1.5.7")}, {}, "--fix --constraints`"),
            ({}, {"TFENV_TERRAFORM_VERSION": "1.5.7"}, "unset TFENV_TERRAFORM_VERSION"),
        ],
    )
    def test_an_exact_request_is_refused(self, box, files, env, next_step):
        box.write(files)
        found = outcome(box, "terraform plan", cwd="a", env=env)
        assert 'is ruled out by [allow] ">= 1.6, != 1.15.5" at <project>/tenv.toml:3' in found
        assert next_step in found and "`tenv tf exec 1.5.7 -- ARGS`" in found

    def test_a_range_that_it_leaves_empty_names_it(self, box):
        box.write({".terraform-version": "1.5"})
        assert "can satisfy '1.5' (pinned by" in outcome(box, "terraform plan")


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ('\nallow = "1.5"', "tenv.toml:2: allow is not a table"),
        ('[allow]\nterrafrom = "1.5"', "tenv.toml:2: 'terrafrom' in [allow] is no tool"),
        ('[allow]\nmin_release_age = "7d"', "move it above [allow]"),
        ("[allow]\ntofu = 1.9", "tenv.toml:2: tofu in [allow] is not a constraint"),
        ('[allow]\ntofu = "^1.9"', "tenv.toml:2: [allow] '^1.9' is not a version constraint"),
        ("\nmin_release_age = 7", "tenv.toml:2: min_release_age is not an age"),
        ('min_release_age = "-1d"', "is not an age"),
        ('state_guard = "true"', "tenv.toml:1: state_guard is not true or false"),
        ('exclude = "a"', "tenv.toml:1: exclude is not a list"),
    ],
)
def test_a_bad_setting_is_an_error_with_its_place(box, text, phrase):
    box.write({"tenv.toml": text})
    assert phrase in outcome(box, "tofu plan")


def test_thousands_of_unknown_keys_give_a_few_notices(box):
    box.write({"tenv.toml": "".join(f"key{index} = 1\n" for index in range(8000))})
    notices = answer(box, "tofu plan").notices
    assert len(notices) == 11 and notices[-1].endswith("7990 more keys are ignored")


def test_a_malformed_pin_warns_and_stops_a_write(box):
    box.write({".tool-versions": "nodejs 20\nterraform@1.5.7\nterragrunt=1.0.6"})
    assert ".tool-versions:2" in answer(box, "terraform plan").warnings[0]
    assert outcome(box, "terraform apply").startswith("<project>/.tool-versions:2: ")
    assert outcome(box, "terragrunt plan") == "terragrunt 1.0.6"
    assert outcome(box, "terragrunt run --all apply").startswith("<project>/.tool-versions:3: ")


def test_what_could_not_be_read_is_a_warning_before_a_write(box):
    box.write({"terragrunt.hcl": 'terraform { source = run_cmd("x") }\nterraform_binary = f()'})
    box.write({".terraform-version": "1.9"})
    assert answer(box, "terraform plan").warnings == ()
    binary, source = answer(box, "terraform apply").warnings
    assert binary.startswith("terraform_binary at ") and source.startswith("source at ")
