"""`.gitlab-ci.yml`, with the local files that it includes."""

from __future__ import annotations

import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from tenv import limits
from tenv.fleet.clues.ci.jobs import Job, clues_of
from tenv.fleet.clues.clue import Clue
from tenv.fleet.clues.files import (
    Files,
    Value,
    lines_of,
    script_with,
    unsure,
    value_of,
    values_of,
    with_variables,
)
from tenv.formats import yaml_nodes as yaml
from tenv.formats.text import Origin
from tenv.project import globs, tree
from tenv.tools import TERRAFORM

_NOT_JOBS = ("default", "include", "stages", "variables", "workflow", "image", "cache")
_MOST_COMBINATIONS = 200  # GitLab's own limit
_DEEPEST_CHILD = 2  # likewise
_GOES_TO_TF_ROOT = re.compile(r"\bgitlab-(?:terraform|tofu)\b")

_PREDEFINED = {"CI_PROJECT_DIR": Value("/.", Origin(""))}


def read(files: Files) -> list[Clue]:
    path = os.path.join(files.repository, ".gitlab-ci.yml")
    with files.counting_steps(path):
        pipeline = _Pipeline(files, {})
        pipeline.load(path)
        return clues_of(list(pipeline.jobs(0)))
    return []


def _listed(node: yaml.Node | None) -> Sequence[yaml.Node]:
    """GitLab takes one item wherever it takes a list."""
    return yaml.items(node) or ([node] if node else [])


class _Pipeline:
    """A child pipeline is one of its own. It shares only the variables that it is `given`."""

    def __init__(self, files: Files, given: dict[str, Value]) -> None:
        self._files = files
        self._given = given
        self._entries: dict[str, list[yaml.Node]] = defaultdict(list)  # the strongest last
        self._borrowed: list[yaml.Node] = []  # the includes of components and templates
        self._loaded: set[str] = set()
        self._is_incomplete = False  # an include that is not read may change any job

    def load(self, path: str, depth: int = 0) -> None:
        if path in self._loaded:
            return
        self._loaded.add(path)
        members = yaml.members(self._files.document(path, also_with="."))
        self._is_incomplete |= not members or depth == limits.INCLUDE_DEPTH
        if depth < limits.INCLUDE_DEPTH:
            self._include(members.get("include"), depth + 1)
        for name, node in members.items():
            self._entries[name].append(node)

    def _include(self, includes: yaml.Node | None, depth: int) -> None:
        for include in _listed(includes):
            if yaml.at(include, "component") or yaml.at(include, "template"):
                self._borrowed.append(include)
                continue
            self._is_incomplete |= bool(yaml.members(include).keys() - {"local"})
            written = yaml.text_of(yaml.at(include, "local") or include).lstrip("/")
            for path in self._matching(written):
                self.load(path, depth)

    def _entry(self, name: str) -> list[dict[str, yaml.Node]]:
        return [yaml.members(node) for node in self._entries.get(name, ())]

    @cached_property
    def _variables(self) -> dict[str, Value]:
        nodes = self._entries.get("variables", ())
        return {name: value for node in nodes for name, value in _variables_in(node).items()}

    @cached_property
    def _has_dotenv(self) -> bool:
        """Whether one job may set any variable of the next."""
        nodes = itertools.chain(*self._entries.values())
        return any(yaml.at(node, "artifacts", "reports", "dotenv") for node in nodes)

    def _matching(self, written: str) -> list[str]:
        files = self._files
        files.count()
        if "*" not in written:
            return [os.path.normpath(os.path.join(files.repository, written))] if written else []
        pattern = written.replace("**.", "**/*.")
        candidates = files.named(r".*\.ya?ml")
        return [p for p in candidates if globs.matches(pattern, tree.relative(p, files.repository))]

    def jobs(self, depth: int) -> Iterator[Job]:
        yield from map(self._borrowed_job, self._borrowed)
        names = [name for name in self._entries if name not in _NOT_JOBS and name[:1] != "."]
        # With no job of its own, a file only sets the variables of a template from elsewhere.
        for name in names or ["default"]:
            layers = self._layers(name)
            settings = {key: node for layer in layers for key, node in layer.items()}
            own = {
                k: v for layer in layers for k, v in _variables_in(layer.get("variables")).items()
            }
            rules = yaml.items(settings.get("rules"))
            is_in_doubt = self._is_incomplete or "inherit" in settings or not all(layers[1:])
            for combination in _combinations(yaml.at(settings.get("parallel"), "matrix")):
                variables = self._variables_of(own | combination, rules)
                jobs = [self._job(settings, variables, {*own, *combination, *self._given})]
                if depth < _DEEPEST_CHILD and (
                    child := yaml.at(settings.get("trigger"), "include")
                ):
                    pipeline = _Pipeline(self._files, variables)
                    pipeline._include(child, 0)
                    jobs += pipeline.jobs(depth + 1)
                for job in jobs:
                    job.called(name, yaml.text_of(settings.get("stage")))
                    job.is_in_doubt |= is_in_doubt or _may_never_hold(rules, variables)
                    job.is_in_doubt |= bool(yaml.at(settings.get("trigger"), "forward"))
                    yield job

    def _variables_of(self, own: dict[str, Value], rules: Sequence[yaml.Node]) -> dict[str, Value]:
        written = self._variables | own | self._given
        shared = [
            rule for each in self._entry("workflow") for rule in yaml.items(each.get("rules"))
        ]
        self._files.count(len(rules) + len(shared))
        by_rules = [
            name for r in (*rules, *shared) for name in yaml.members(yaml.at(r, "variables"))
        ]
        written |= unsure(written, written if self._has_dotenv else by_rules)
        known = _PREDEFINED | written
        return {name: with_variables(value, known) for name, value in written.items()}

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
        """The defaults, what the job extends, and the job. One that is not found is empty."""
        layers: list[dict[str, yaml.Node]] = []
        waiting, seen = [name], set()
        while waiting:
            self._files.count()
            if (current := waiting.pop()) not in seen:
                seen.add(current)
                layers += reversed(self._entry(current) or [{}])
                waiting += map(yaml.text_of, _listed(self._at(current, "extends")))
        shared = {key: node for key in ("image", "before_script") if (node := self._at(key))}
        shared |= {key: node for each in self._entry("default") for key, node in each.items()}
        return [shared, *reversed(layers)]

    def _at(self, name: str, *keys: str) -> yaml.Node | None:
        found = (yaml.at(node, *keys) for node in reversed(self._entries.get(name, [])))
        return next(filter(None, found), None)

    def _job(
        self, settings: dict[str, yaml.Node], variables: dict[str, Value], own: set[str]
    ) -> Job:
        job = Job(self._files)
        for name, value in variables.items():
            job.setting(name, value, is_shared=name not in own)
        variables = _PREDEFINED | variables
        if image := yaml.at(settings.get("image"), "name") or settings.get("image"):
            job.image(with_variables(value_of(image), variables))
        for service in yaml.items(settings.get("services")):
            job.service(value_of(yaml.at(service, "name") or service))
        lines = self._lines(settings.get("before_script")) + self._lines(settings.get("script"))
        is_wrapped = any(_GOES_TO_TF_ROOT.search(line.text) for line in lines)
        start = variables.get("TF_ROOT") if is_wrapped else None
        with job.step(is_unclear=bool(start and start.is_unsure)):
            for script in (lines, self._lines(settings.get("after_script"))):
                job.script(script_with(script, variables), start.text if start else "")
        for rule in (*yaml.items(settings.get("rules")), settings.get("only")):
            changes = yaml.at(rule, "changes")
            for pattern in yaml.items(yaml.at(changes, "paths") or changes):
                self._files.count()
                job.watches(with_variables(value_of(pattern), variables).text)
        return job

    def _lines(self, script: yaml.Node | None) -> list[Value]:
        found, waiting = [], [script]
        self._files.count()
        while waiting:
            node = waiting.pop()
            if node and node.tag == "!reference":
                first, *keys = [yaml.text_of(each) for each in yaml.items(node)] or [""]
                parts: Sequence[yaml.Node | None] = [self._at(first, *keys)]
            else:
                parts = yaml.items(node)
                found += lines_of(node)
            self._files.count(len(parts))
            waiting += reversed(parts)
        return found


def _may_never_hold(rules: Sequence[yaml.Node], variables: dict[str, Value]) -> bool:
    """GitLab's own variables only say when a job runs. Those of the files may say whether."""
    if {yaml.text_of(yaml.at(rule, "when")) for rule in rules} == {"never"}:
        return True
    conditions = " ".join(yaml.text_of(yaml.at(rule, "if")) for rule in rules)
    return not variables.keys().isdisjoint(re.findall(r"\$\{?(\w+)", conditions))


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
