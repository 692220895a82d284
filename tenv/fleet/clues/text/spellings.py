"""How CI files spell the tools and their versions."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache

from tenv.errors import TenvError
from tenv.fleet.clues.text import npm
from tenv.request import Request
from tenv.tools import OPENTOFU, TERRAFORM, TOOLS, Tool, find_engine

Wanted = Request | npm.Range

# The vendors' own actions pass over any other input or variable, however well it is named.
ONLY_INPUT = {
    "hashicorp/setup-terraform": ("terraform_version",),
    "opentofu/setup-opentofu": ("tofu_version", "tofu_version_file"),
}


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=Version)", "_", name).lower())


_BY_NAME = {name: tool for tool in TOOLS for name in (tool.name, tool.title.lower())}
_NAMES = "|".join(sorted(_BY_NAME, key=len, reverse=True))
# `at` is a command of ours, but in a variable's name it is English.
_BY_WORDS = {
    tuple(_words(name)): tool
    for tool in TOOLS
    for name in (tool.name, tool.title, *tool.commands)
    if name != "at"
}

_NOT_WHAT_RUNS = frozenset({"min", "minimum", "max", "maximum", "old", "previous", "var"})
_INSTALLERS_WORDS = frozenset(
    {"setup", "install", "installer", "action", "actions", "github", "gh"}
)

_NAMES_A_PROGRAM = re.compile(
    r"(command|binary|tool|flavou?r|engine|distribution|tf[_-]?path)$", re.IGNORECASE
)
_MENTION = re.compile(_NAMES)
_SHORT_MENTION = re.compile(r"t[fgm][_-]?version")
_NUMBER = r"v?(\d+\.\d+\.\d+(?:-(?:alpha|beta|rc)\.?\d*)?)(?![\d.]\d)"
# A download, a package or an image, or a version manager's command.
_VERSION_AFTER_NAME = re.compile(
    rf"(?<![\w.-])({_NAMES})(?:/releases/download/|[ =@:/_-]|==| (?:install|use) )[\"']?{_NUMBER}"
)
_VERSION_AFTER_MANAGER = re.compile(
    rf"\b(?:(tf|tofu|tg)(?:env (?:install|use)|switch)|tenv (\w+) (?:install|use)) [\"']?{_NUMBER}"
)
_VERSION_IN_TAG = re.compile(r"(?:^|-)(tf|otf?|opentofu|tg)-?(\d+\.\d+\.\d+)")


def may_name_a_tool(text: str) -> bool:
    """A cheap test, which spares most files the parser."""
    lower = text.lower()
    return bool(
        _MENTION.search(lower) or (_SHORT_MENTION.search(lower) and "tensorflow" not in lower)
    )


@lru_cache(maxsize=4096)
def tool_of_setting(name: str) -> Tool | None:
    """For names such as TF_VERSION, DEFAULT_TOFU_VERSION and terraform-docs-version."""
    words = [word for word in _words(name) if not word.isdigit() and word != "cli"]
    if words[-1:] not in (["version"], ["ver"]) or not _NOT_WHAT_RUNS.isdisjoint(words):
        return None
    return _BY_WORDS.get(tuple(words[-3:-1])) or _BY_WORDS.get(tuple(words[-2:-1]))


def tool_of_key(name: str) -> Tool | None:
    """Where a version follows: also for the bare name, and for names such as TOFU_IMAGE_TAG."""
    stem = re.sub(r"(?i)([_.-]?(docker|image|tag|release))+$", "_version", name)
    return _BY_NAME.get(name) or tool_of_setting(stem)


def engine_of_value(text: str) -> Tool | None:
    name = posixpath.basename(text).replace("_", "")
    return find_engine(name) if name != "tf" else None


def engine_of_setting(name: str, text: str) -> Tool | None:
    """For settings such as `TG_TF_PATH: tofu` and `setup-opentofu: true`."""
    if text == "true" and name.startswith(("setup-", "setup_")):
        return engine_of_value(name[len("setup-") :])
    return engine_of_value(text) if _NAMES_A_PROGRAM.search(name) else None


def is_installer(action: str) -> bool:
    installs = not {"setup", "install", "installer"}.isdisjoint(_words(action))
    return bool(tool_of_action(action)) or (installs and runs_a_tool(action))


def runs_a_tool(action: str) -> bool:
    words = _words(action.partition("/")[2])
    return any((word,) in _BY_WORDS for word in words)


def always_applies(action: str) -> bool:
    """Digger, and the whole pipeline of GitLab's component."""
    return action == "diggerhq/digger" or action.endswith("/full-pipeline")


def is_emulator(name: str) -> bool:
    """Whether the action or image stands in for a cloud."""
    return "localstack" in name.lower()


def tool_of_action(name: str) -> Tool | None:
    """For `hashicorp/setup-terraform` or `terramate-io/terramate-action`, with no `@`."""
    words = _words(name.partition("/")[2])
    return _BY_WORDS.get(tuple(word for word in words if word not in _INSTALLERS_WORDS))


def engine_of_action(name: str) -> Tool | None:
    """Most actions with `terraform` in their names serve both engines, and so show neither."""
    if "tofu" in name.lower() and "terraform" not in name.lower():
        return OPENTOFU
    return TERRAFORM if name.startswith("dflook/terraform-") else None


def versions_in(line: str) -> Iterator[tuple[Tool, str]]:
    """The versions that a line of a script installs."""
    for name, number in _VERSION_AFTER_NAME.findall(line):
        yield _BY_NAME[name], number
    for short, command, number in _VERSION_AFTER_MANAGER.findall(line):
        if tool := _BY_WORDS.get((short or command,)):
            yield tool, number


def versions_of_image(image: str) -> list[tuple[Tool, str]]:
    """Each tool in it, with a version that may be empty."""
    path, _, tag = image.partition("@")[0].rpartition("/")[2].partition(":")
    if "terraform-images/" in image:  # GitLab's, as in terraform-images/releases/1.5:v1.8.0
        return [(TERRAFORM, tag if path == "terraform" else path)]
    if several := _VERSION_IN_TAG.findall(tag):
        return [(_BY_WORDS.get((name,), OPENTOFU), number) for name, number in several]
    tool = _BY_NAME.get(path)
    if tool is None:
        return []
    if image.startswith(("alpine/terragrunt", "docker.io/alpine/terragrunt")):
        tool = TERRAFORM  # that image is tagged by the Terraform in it
    return [(tool, re.sub(r"-(?!alpha|beta|rc).*", "", tag) or "latest")]


@lru_cache(maxsize=4096)
def request_of(text: str, *, is_npm: bool = False) -> Wanted | None:
    """`~> 1.5` ends at 1.5.7 for npm, and not for others. What one rejects is read as the other."""
    text = text.strip().strip("\"'")
    if is_npm and text and (found := npm.range_of(text)):
        return found
    if not re.match(r"latest$|[<>=~!^]|v?\d", text):
        return None
    try:
        return Request(re.sub(r"(\.[x*])+$", "", text))
    except TenvError:
        return npm.range_of(text)
