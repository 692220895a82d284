"""HashiCorp's rules, and each form of request."""

import pytest
from support.binaries import reference
from support.box import requires

from tenv.version import Constraint, Version

INSTALLED = ("1.4.6", "1.5.7", "1.6.6", "1.9.8", "1.10.0", "1.10.5", "1.11.0-rc1")


def rows(name):
    return [line.split("\t") for line in reference(name).read_text().splitlines()[1:]]


def test_constraints_agree_with_go_version():
    table = rows("constraints.tsv")
    assert len(table) > 1000
    for text, version, expected in table:
        constraint = Constraint.parse(text)
        found = str(constraint.allows(Version.parse(version))).lower() if constraint else "invalid"
        assert found == expected, (text, version)


def test_ordering_agrees_with_go_version():
    table = rows("ordering.tsv")
    assert len(table) > 100
    for first, second, expected in table:
        a, b = Version.parse(first), Version.parse(second)
        assert (a > b) - (a < b) == int(expected), (first, second)


@pytest.mark.parametrize(
    ("request_text", "expected"),
    [
        ("1.5.7", "1.5.7"),
        ("v1.5.7", "1.5.7"),
        ("= 1.5.7", "1.5.7"),
        ("1.11.0-rc1", "1.11.0-rc1"),
        ("1.10", "1.10.5"),
        ("1", "1.10.5"),
        ("~> 1.5.0", "1.5.7"),
        (">= 1.5, < 1.8", "1.6.6"),
        ("!= 1.10.5", "1.10.0"),
        ("latest", "1.10.5"),
        ("latest-stable", "1.10.5"),
        ("latest-pre", "1.11.0-rc1"),
        ("latest-allowed", "1.10.5"),
        ("min-required", "1.5.7"),
        (r"latest:^1\.[56]", "1.6.6"),
        (r"latest:^1(\.[[:digit:]])+$", "1.9.8"),
        (r"min:^1\.10", "1.10.0"),
    ],
)
def test_each_request_form(box, request_text, expected):
    box.put("terraform", *INSTALLED)
    box.write({".terraform-version": request_text, "v.tf": requires(">= 1.5")})
    assert box.version_of("terraform") == f"Terraform v{expected}"


@pytest.mark.parametrize(
    "text",
    ["../x", "1.9.8/../..", "1.9.8-a/b", "1.x", "^1.6", "1.9.8.1", "1.9-rc1", "latest:(", "١.٩.٨"],
)
def test_what_is_no_request_is_refused(box, site, text):
    box.tenv("tf", "install", text).fails("is not a")
    assert site.requests == []


def test_a_mistyped_keyword_gets_the_nearest(box):
    assert box.tenv("tofu", "install", "lastest").fails().err == (
        "tenv: 'lastest' is not a version or a constraint; did you mean latest?\n"
    )


def test_min_required_never_means_latest(box, site):
    site.publish("tofu", "1.9.1")
    box.tenv("tofu", "install", "min-required").fails("needs a constraint")


def test_only_two_typed_requests_read_the_project(box, site):
    site.publish_all("tofu", "1.6.2", "1.7.0", "1.7.3", "1.9.1")
    box.write({"v.tf": requires("~> 1.7.0")})
    for text, version in (
        ("latest", "1.9.1"),
        ("latest-allowed", "1.7.3"),
        ("min-required", "1.7.0"),
    ):
        assert box.tenv("tofu", "install", text, "--json").ok().json()["version"] == version
