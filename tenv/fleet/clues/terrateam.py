"""Each directory's `engine` in Terrateam's configuration."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from tenv.fleet.clues import spellings
from tenv.fleet.clues.files import LONGEST_VALUE, Files, Value, value_of, values_of
from tenv.fleet.clues.projects import Run
from tenv.formats import yaml_nodes as yaml
from tenv.project import globs, tree
from tenv.tools import TERRAFORM, TERRAGRUNT

_Settings = dict[str, Value]


class _UnreadQueryError(Exception):
    pass


def read(files: Files, roots: list[str]) -> Iterator[Run]:
    for name in ("config.yml", "config.yaml"):
        path = os.path.join(files.repository, ".terrateam", name)
        with files.counting_steps(path):
            document = files.document(path, also_with=".")
            is_off = yaml.text_of(yaml.at(document, "enabled")) == "false"
            is_generated = yaml.is_true(yaml.at(document, "config_builder", "enabled"))
            for root in roots if document and not (is_off or is_generated) else ():
                assert document
                yield from _of_root(document, root, tree.relative(root, files.repository))


def _of_root(document: yaml.Node, root: str, name: str) -> Iterator[Run]:
    directories = yaml.members(yaml.at(document, "dirs"))
    matching = sorted((each for each in directories if globs.matches_extended(each, name)), key=len)
    own = directories.get(name) or (directories[matching[-1]] if matching else None)
    patterns = (yaml.at(each, "when_modified", "file_patterns") for each in (own, document))
    if (watched := next(filter(None, patterns), None)) and not yaml.items(watched):
        return  # which is how a directory is switched off
    workflows = yaml.items(yaml.at(document, "workflows"))
    workflows = workflows if any(map(_engine_of, workflows)) else []
    start = value_of(document).origin
    general = {"name": Value(TERRAFORM.name, start)} | _engine_of(document)
    workspaces = yaml.members(yaml.at(own, "workspaces"))
    for workspace in workspaces or ["default"]:
        lists = (yaml.at(each, "tags") for each in (own, workspaces.get(workspace)))
        tags = {yaml.text_of(tag) for each in lists for tag in yaml.items(each)}
        tags |= {f"dir:{name}", f"workspace:{workspace}"}
        try:
            first = next((each for each in workflows if _selects(each, tags, name)), None)
        except _UnreadQueryError:
            yield Run(root, None, start)
        else:
            yield from _runs(root, general, _engine_of(first))


def _engine_of(node: yaml.Node | None) -> _Settings:
    """With the older spellings of its keys."""
    old = values_of(node)
    version = old.get("default_tf_version") or old.get("terraform_version")
    found = {"tf_version": version} if version else {}
    if yaml.is_true(yaml.at(node, "terragrunt")):
        found["name"] = old["terragrunt"]._replace(text=TERRAGRUNT.name)
    return found | values_of(yaml.at(node, "engine"))


def _runs(root: str, general: _Settings, own: _Settings) -> Iterator[Run]:
    """A workflow's engine takes from the general one what it does not say itself."""
    general = _spelled_out(general)
    settings = general | _spelled_out({"name": general["name"]} | own if own else {})
    name, command = settings["name"], settings.get("tf_cmd")
    engine = spellings.engine_of_value(command.text) if command else TERRAFORM
    if "override_tf_cmd" in settings or name.text in ("custom", "pulumi"):
        engine = None
    yield Run(root, engine, (command or name).origin, settings.get("tf_version"))
    if name.text == TERRAGRUNT.name and "version" in settings:
        yield Run(root, TERRAGRUNT, name.origin, settings["version"])


def _spelled_out(settings: _Settings) -> _Settings:
    """An engine that is named by itself, in the keys that a wrapper has for it."""
    if "name" not in settings or not spellings.engine_of_value(settings["name"].text):
        return settings
    keys = {"version": "tf_version"}
    return {keys.get(key, key): v for key, v in settings.items()} | {"tf_cmd": settings["name"]}


def _selects(workflow: yaml.Node, tags: set[str], directory: str) -> bool:
    query = yaml.text_of(yaml.at(workflow, "tag_query"))
    words = re.findall(r"[()]|[^\s()]+", query)[::-1]
    if len(query) > LONGEST_VALUE or words.count("(") + words.count("not") > 100:
        raise _UnreadQueryError

    def takes(word: str) -> bool:
        return bool(words and words[-1] == word and words.pop())

    def any_of() -> bool:
        found = [all_of()]
        while takes("or"):
            found.append(all_of())
        return any(found)

    def all_of() -> bool:
        found = []
        while words and words[-1] not in ("or", ")"):
            found.append(takes("and") or term())
        return all(found)

    def term() -> bool:
        if takes("not"):
            return not term()
        if takes("("):
            return (any_of(), takes(")"))[0]
        word = words.pop() if words else ":"
        if takes("in") and takes("dir"):
            return f"/{word}/" in f"/{directory}/"
        if word not in tags and ":" in word and not word.startswith(("dir:", "workspace:")):
            raise _UnreadQueryError  # such as the branch of a pull request
        return word in tags

    return any_of()
