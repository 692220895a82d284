"""`.gitlab-ci.yml`, with the local files that it includes."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator

from tenv.fleet.clues.clue import Clue
from tenv.fleet.clues.files import Files, Value, lines_of, value_of, values_of, with_variables
from tenv.fleet.clues.jobs import Job, clues_of
from tenv.formats import yaml_nodes as yaml
from tenv.formats.text import Origin
from tenv.project import globs, tree
from tenv.tools import TERRAFORM

_NOT_JOBS = ("default", "include", "stages", "variables", "workflow", "image", "cache")
_MOST_COMBINATIONS = 200  # GitLab's own limit

_PREDEFINED = {"CI_PROJECT_DIR": Value("/.", Origin(""))}


def read(files: Files) -> list[Clue]:
    path = os.path.join(files.repository, ".gitlab-ci.yml")
    with files.counting_steps(path):
        return clues_of(list(_Pipeline(files, path).jobs()))
    return []


def _listed(node: yaml.Node | None) -> list[yaml.Node]:
    """GitLab takes one item wherever it takes a list."""
    return yaml.items(node) or ([node] if node else [])


class _Pipeline:
    def __init__(self, files: Files, path: str) -> None:
        self._files = files
        self._entries: dict[str, yaml.Node] = {}
        self._variables: dict[str, Value] = {}
        self._borrowed: list[yaml.Node] = []  # the includes of components and templates
        paths = [path]
        for each in paths:  # grows with each include, whose settings are the weaker
            members = yaml.members(files.document(each, also_with="."))
            self._entries = members | self._entries
            self._variables = _variables_in(members.get("variables")) | self._variables
            children = (yaml.at(job, "trigger", "include") for job in members.values())
            for include in itertools.chain(*map(_listed, (members.get("include"), *children))):
                if yaml.at(include, "component") or yaml.at(include, "template"):
                    self._borrowed.append(include)
                written = yaml.text_of(yaml.at(include, "local") or include).lstrip("/")
                paths += [found for found in self._matching(written) if found not in paths]

    def _matching(self, written: str) -> list[str]:
        files = self._files
        files.count()
        if "*" not in written:
            return [os.path.normpath(os.path.join(files.repository, written))] if written else []
        pattern = written.replace("**.", "**/*.")
        candidates = files.named(r".*\.ya?ml")
        return [p for p in candidates if globs.matches(pattern, tree.relative(p, files.repository))]

    def jobs(self) -> Iterator[Job]:
        yield from map(self._borrowed_job, self._borrowed)
        names = [name for name in self._entries if name not in _NOT_JOBS and name[:1] != "."]
        # With no job of its own, a file only sets the variables of a template from elsewhere.
        for name in names or ["default"]:
            layers = self._layers(name)
            settings = {key: node for layer in layers for key, node in layer.items()}
            own = {
                k: v for layer in layers for k, v in _variables_in(layer.get("variables")).items()
            }
            for combination in _combinations(yaml.at(settings.get("parallel"), "matrix")):
                job = self._job(settings, own | combination)
                job.called(name)
                yield job

    def _borrowed_job(self, include: yaml.Node) -> Job:
        job, members = Job(self._files), yaml.members(include)
        name = value_of(members.get("component") or members["template"])
        inputs = values_of(members.get("inputs"))
        inputs.pop("version", None)  # the component's own
        job.action(name, {k: with_variables(v, self._variables) for k, v in inputs.items()})
        if name.text.startswith("Terraform"):
            job.uses(TERRAFORM, name.origin)
        return job

    def _layers(self, name: str) -> list[dict[str, yaml.Node]]:
        """The defaults, what the job extends, and the job. The last is the strongest."""
        layers, waiting, seen = [], [name], set()
        while waiting:
            self._files.count()
            if (current := waiting.pop()) not in seen:
                seen.add(current)
                layers.append(yaml.members(self._entries.get(current)))
                waiting += map(yaml.text_of, _listed(layers[-1].get("extends")))
        shared = {
            key: node for key, node in self._entries.items() if key in ("image", "before_script")
        }
        return [shared, yaml.members(self._entries.get("default")), *reversed(layers)]

    def _job(self, settings: dict[str, yaml.Node], own: dict[str, Value]) -> Job:
        job = Job(self._files)
        written = _PREDEFINED | self._variables | own
        variables = {name: with_variables(value, written) for name, value in written.items()}
        for name in (*self._variables, *own):
            job.setting(name, variables[name], is_shared=name not in own)
        if image := yaml.at(settings.get("image"), "name") or settings.get("image"):
            job.image(with_variables(value_of(image), variables))
        for service in yaml.items(settings.get("services")):
            job.service(value_of(yaml.at(service, "name") or service))
        lines = self._lines(settings.get("before_script")) + self._lines(settings.get("script"))
        job.script([with_variables(line, variables) for line in lines])
        for rule in (*yaml.items(settings.get("rules")), settings.get("only")):
            changes = yaml.at(rule, "changes")
            for pattern in yaml.items(yaml.at(changes, "paths") or changes):
                self._files.count()
                job.watches(with_variables(value_of(pattern), variables).text)
        return job

    def _lines(self, script: yaml.Node | None) -> list[Value]:
        found, waiting = [], [script]
        while waiting:
            self._files.count()
            node = waiting.pop()
            if node and node.tag == "!reference":
                first, *keys = [yaml.text_of(each) for each in yaml.items(node)] or [""]
                waiting.append(yaml.at(self._entries.get(first), *keys))
            else:
                waiting += reversed(yaml.items(node))
                found += lines_of(node)
        return found


def _variables_in(node: yaml.Node | None) -> dict[str, Value]:
    members = yaml.members(node)
    return {name: value_of(yaml.at(each, "value") or each) for name, each in members.items()}


def _combinations(matrix: yaml.Node | None) -> list[dict[str, Value]]:
    found: list[dict[str, Value]] = []
    for axes in map(yaml.members, yaml.items(matrix)[:_MOST_COMBINATIONS]):
        products = itertools.product(*(_listed(axis) for axis in axes.values()))
        for product in itertools.islice(products, _MOST_COMBINATIONS - len(found)):
            found.append(dict(zip(axes, map(value_of, product), strict=True)))
    return found or [{}]
