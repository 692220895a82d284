"""The manual says what the code does: its commands are run, and its tables checked."""

import re
import sys
from pathlib import Path

import pytest
from support import estates
from support.binaries import posix_only, stand_in
from support.box import TENV, requires, write_program
from support.site import HERE

from tenv import limits
from tenv.tools import TOOLS

CHECKOUT = Path(__file__).parents[1]
PAGES = {
    path.name: path.read_text("utf-8")
    for path in [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]
}
SOURCE = "".join(path.read_text("utf-8") for path in CHECKOUT.glob("tenv/**/*.py"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def test_the_reference_of_commands_is_current(bare):
    assert (
        bare.run(sys.executable, CHECKOUT / "scripts/reference").ok().out.replace("/|", "\\|")
        == PAGES["commands.md"]
    )


def test_the_reference_of_variables_is_current():
    ours = r"\b(?:TENV|TOFUENV|TFENV)_[A-Z_]*[A-Z]{2}\b"
    in_code = set(re.findall(f'(?<!b)"({ours})"', SOURCE)) | {
        "TOFUENV_AGNOSTIC_PROXY",
        "TFENV_AGNOSTIC_PROXY",
    }
    assert set(re.findall(ours, PAGES["variables.md"])) == in_code
    suffixes = {
        *re.findall(r'prefix}([A-Z_]+)"', SOURCE),
        *re.findall(r'setting\("\w+", "([A-Z_]+)"', SOURCE),
    }
    suffixes |= {name.upper() for name in re.findall(r'mode\("(\w+)"', SOURCE)}
    listed = re.findall(r"`([A-Z_]+)`", PAGES["variables.md"].partition("After the prefix")[2])
    assert set(listed) == suffixes - {"AGNOSTIC_PROXY"}
    for tool in TOOLS:
        assert f"| {tool} | `{tool.variable}` | `{tool.prefix}` |" in PAGES["variables.md"]


def test_the_limits_functions_pin_files_and_fingerprints_are_current():
    stated = {
        name: value for name, value in vars(limits).items() if name.isupper() and name != "MIB"
    }
    expected = [
        str(value // limits.MIB if name.endswith("BYTES") else value)
        for name, value in stated.items()
    ]
    assert re.findall(r"\| (\d+)[\w ]* \|\n", PAGES["limits.md"]) == expected
    scope = (CHECKOUT / "tenv/project/terragrunt_scope.py").read_text()
    listed = PAGES["versions.md"].partition("these functions:")[2].partition("A constraint")[0]
    assert set(re.findall(r"`(\w+)`", listed)) - {"locals"} == set(
        re.findall(r'case "(\w+)"', scope)
    )
    for tool in TOOLS:
        assert all(f"`{name}`" in PAGES["versions.md"] for name in tool.pin_files)
        assert not tool.signing or tool.signing.fingerprint in PAGES["trust.md"]


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?:docs/)?([\w-]*\.md)?(?:#([\w-]+))?\)", PAGES[page]):
        headings = re.findall(r"^#+ (.*)", PAGES[name or page], re.MULTILINE)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
        ]
    assert page == "README.md" or f"(docs/{page})" in PAGES["README.md"]


@pytest.fixture
def scene(box, site):
    estates.publish(site)
    for tool, version in (("terraform", "1.10.5"), ("tofu", "1.9.1"), ("terragrunt", "1.0.6")):
        site.publish(tool, version, platforms={HERE, "linux_amd64", "darwin_arm64"})
    box.put("terraform", "1.5.7")
    box.put_on_path("tenv", TENV)
    box.write({"tenv.toml": 'engine = "terraform"', "network/main.tf": requires(">= 1.5")})
    box.commit()
    write_program(box.home / ".tfenv/versions/1.3.9/terraform", stand_in("terraform", "1.3.9"))
    write_program(box.home / ".tofuenv/versions/1.6.2/tofu", stand_in("tofu", "1.6.2"))
    return box


@posix_only
@pytest.mark.parametrize(
    "page", sorted(page for page in PAGES if blocks(page, "sh") and page != "README.md")
)
def test_each_page_s_commands_run(scene, site, page):
    """Those of the README are in test_packaging.py."""
    for block in blocks(page, "sh"):
        if "state pull" in block:
            scene.git("checkout", ".")
            scene.write({".terraform-version": "1.5.7"}, scene.project / "network")
            block = f"cd network\n{block}"  # noqa: PLW2901
        scene.run("sh", "-ec", block.replace("https://mirror.example.com", site.url)).ok()


@posix_only
def test_the_examples_of_files_and_of_python_work(scene, site):
    scene.write({"network/tenv.toml": blocks("files.md", "toml")[0]})
    scene.run("tf", "apply", cwd="network").refused("ci_only")
    scene.write({"network/tenv.toml": blocks("guard-rails.md", "toml")[0]})
    scene.run("tf", "state", "rm", cwd="network").refused("ci_only")
    assert (
        scene.run(sys.executable, "-c", blocks("scripting.md", "python")[0]).ok().out
        == "~/.tenv/Terraform/1.5.7/terraform\n"
    )
    scene.write(
        {
            "remote.yaml": blocks("remotes.md", "yaml")[0].replace(
                "https://mirror.example.com", site.url
            )
        },
        scene.root,
    )
    scene.tenv("tofu", "install", env={"TOFUENV_REMOTE": None}).ok()
    scene.tenv("tg", "install", "1.0.6", env={"TG_REMOTE": None}).ok()


def test_the_readme_s_output_is_real(box):
    box.put("tofu", "1.6.1", "1.8.3")
    box.write(
        {
            ".tenv/OpenTofu/version": "1.6.1",
            "infra/.opentofu-version": "1.8.3",
            "infra/main.tf": requires("~> 1.8.0"),
        },
        box.home,
    )
    for example in blocks("README.md", "console")[0].split("$ ")[1:]:
        command, _, expected = example.partition("\n")
        result = box.run(*command.split(), cwd=box.home / "infra")
        assert result.out + result.err == expected
