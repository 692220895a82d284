"""Each directory's `engine` in Terrateam's configuration."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from tenv.fleet.clues.files import Files, Value, value_of, values_of
from tenv.fleet.clues.runners.projects import Run
from tenv.fleet.clues.text import spellings
from tenv.formats import yaml_nodes as yaml
from tenv.project import globs, tree
from tenv.tools import TERRAFORM, TERRAGRUNT

_Settings = dict[str, Value]

_WRAPPERS = (TERRAGRUNT.name, "cdktf", "stategraph")
_MOST_WORDS = 100  # in a query
_OLD_KEYS = ("terraform_version", "terragrunt", "cdktf")  # of a workflow, in place of `engine`


class _UnreadQueryError(Exception):
    pass


def read(files: Files, roots: list[str]) -> Iterator[Run]:
    for name in ("config.yml", "config.yaml"):
        path = os.path.join(files.repository, ".terrateam", name)
        with files.counting_steps(path):
            document = files.document(path, also_with=".")
            is_off = yaml.text_of(yaml.at(document, "enabled")) == "false"
            is_generated = yaml.is_true(yaml.at(document, "config_builder", "enabled"))
            if document and not (is_off or is_generated):
                configuration = _Configuration(files, document)
                yield from [run for root in roots for run in configuration.runs(root)]


class _Configuration:
    def __init__(self, files: Files, document: yaml.Node) -> None:
        self._files = files
        self._watched = yaml.at(document, "when_modified", "file_patterns")
        self._directories = yaml.members(yaml.at(document, "dirs"))
        self._patterns = sorted((key for key in self._directories if "*" in key), key=len)[::-1]
        self._origin = value_of(document).origin
        default = {"name": Value(TERRAFORM.name, self._origin)}
        self._engine = _spelled_out(default | values_of(yaml.at(document, "engine")))
        workflows = yaml.items(yaml.at(document, "workflows"))
        is_alike = not any(yaml.at(each, "engine") or _is_unclear(each) for each in workflows)
        self._workflows = [] if is_alike else workflows

    def runs(self, root: str) -> Iterator[Run]:
        name = tree.relative(root, self._files.repository)
        own = self._directories.get(name) or self._by_pattern(root, name)
        watched = yaml.at(own, "when_modified", "file_patterns") or self._watched
        if watched and not yaml.items(watched):
            return  # which is how a directory is switched off
        kind = "stack" if yaml.at(own, "stacks") else "workspace"
        spaces = yaml.members(yaml.at(own, f"{kind}s"))
        for space in spaces or ["default"]:
            lists = (yaml.at(each, "tags") for each in (own, spaces.get(space)))
            tags = {yaml.text_of(tag) for each in lists for tag in yaml.items(each)}
            tags |= {f"dir:{name}", f"{kind}:{space}"}
            try:
                first = next((w for w in self._workflows if _selects(w, tags, name)), None)
            except _UnreadQueryError:
                yield Run(root, None, self._origin)
            else:
                yield from self._by_workflow(root, first)

    def _by_pattern(self, root: str, name: str) -> yaml.Node | None:
        """A pattern matches files, and stands for their directory. The longest wins."""
        paths = (
            [f"{name}/{each}" for each in self._files.world.names(root)] if self._patterns else []
        )
        matching = (p for p in self._patterns if any(globs.matches(p, path) for path in paths))
        return self._directories.get(next(matching, ""))

    def _by_workflow(self, root: str, workflow: yaml.Node | None) -> Iterator[Run]:
        """A workflow's engine takes from the general one what it does not say itself."""
        settings = self._engine | _spelled_out(values_of(yaml.at(workflow, "engine")))
        name, command = settings["name"], settings.get("tf_cmd")
        engine = spellings.engine_of_value(command.text) if command else TERRAFORM
        is_known = name.text in _WRAPPERS or spellings.engine_of_value(name.text)
        if "override_tf_cmd" in settings or not is_known or _is_unclear(workflow):
            engine = None
        yield Run(root, engine, (command or name).origin, settings.get("tf_version"))
        if name.text == TERRAGRUNT.name and "version" in settings:
            yield Run(root, TERRAGRUNT, name.origin, settings["version"])


def _is_unclear(workflow: yaml.Node | None) -> bool:
    """It applies with a script, or names its engine in an older way."""
    steps = [yaml.text_of(yaml.at(each, "type")) for each in yaml.items(yaml.at(workflow, "apply"))]
    return bool(steps and "apply" not in steps) or any(yaml.at(workflow, k) for k in _OLD_KEYS)


def _spelled_out(settings: _Settings) -> _Settings:
    """An engine that is named by itself, in the keys that a wrapper has for it."""
    if "name" not in settings or not spellings.engine_of_value(settings["name"].text):
        return settings
    keys = {"version": "tf_version"}
    return {keys.get(key, key): v for key, v in settings.items()} | {"tf_cmd": settings["name"]}


def _selects(workflow: yaml.Node, tags: set[str], directory: str) -> bool:
    query = yaml.text_of(yaml.at(workflow, "tag_query"))
    words = re.findall(r"[()]|[^\s()]+", query)[::-1]
    if len(words) > _MOST_WORDS or re.search(r"[~'\"]", query):
        raise _UnreadQueryError

    def takes(word: str) -> bool:
        return bool(words and words[-1].lower() == word and words.pop())

    def any_of() -> bool:
        found = [all_of()]
        while takes("or"):
            found.append(all_of())
        return any(found)

    def all_of() -> bool:
        found = []
        while words and words[-1].lower() not in ("or", ")"):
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
