"""GitHub's workflows, with the local actions and workflows that they use."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator

from tenv import limits
from tenv.fleet.clues.clue import Clue
from tenv.fleet.clues.files import (
    UNKNOWN,
    Files,
    Value,
    lines_of,
    substituted,
    value_of,
    values_of,
    with_variables,
)
from tenv.fleet.clues.jobs import Job, clues_of
from tenv.formats import yaml_nodes as yaml
from tenv.formats.text import Origin
from tenv.tools import ENGINES

_EXPRESSION = re.compile(r"\$\{\{([^{}]*)\}\}")
_COMPARISON = re.compile(r"(?:\$\{\{)?\s*([\w.-]+)\s*([=!])=\s*'([^']*)'\s*(?:\}\})?")
_NEVER = re.compile(r"(?:\$\{\{)?\s*false\s*(?:&&[^|]*|\}\})?")
_ALWAYS = re.compile(r"(?:\$\{\{)?\s*(?:always\(\)|! ?cancelled\(\))?\s*(?:\}\})?")
_USES_A_LOCAL_FILE = r"uses:\s*[\"']?\./"
_MOST_COMBINATIONS = 256  # GitHub's own limit

_TOP = Value("/.", Origin(""))


class _Scope:
    """What an expression can see, by names such as `env.tf_version`."""

    def __init__(self, names: dict[str, Value], variables: dict[str, Value]) -> None:
        self._names = names
        self._variables = variables

    def adding(self, context: str, values: dict[str, Value]) -> _Scope:
        if not values:
            return self
        names = {f"{context}.{name.lower()}": value for name, value in values.items()}
        variables = self._variables | values if context == "env" else self._variables
        return _Scope(self._names | names, variables)

    def value(self, value: Value) -> Value:
        return substituted(value, _EXPRESSION, lambda match: self._evaluate(match[1], value.origin))

    def values(self, node: yaml.Node | None) -> dict[str, Value]:
        return {name: self.value(value) for name, value in values_of(node).items()}

    def text(self, node: yaml.Node | None) -> str:
        return self.value(value_of(node)).text if node else ""

    def script(self, node: yaml.Node | None) -> list[Value]:
        return [with_variables(self.value(line), self._variables) for line in lines_of(node)]

    def rules_out(self, condition: yaml.Node | None) -> bool:
        """Only a plain comparison is understood, as of a matrix that tries both engines."""
        if _NEVER.fullmatch(yaml.text_of(condition)):
            return True
        comparison = _COMPARISON.fullmatch(yaml.text_of(condition))
        known = self._lookup(comparison[1]) if comparison else None
        if comparison is None or known is None or UNKNOWN in known.text:
            return False
        # Whoever starts a run chooses its inputs, so `action == 'apply'` may hold.
        names_an_engine = any(comparison[3] in (each.name, each.title.lower()) for each in ENGINES)
        if not (names_an_engine or comparison[1].startswith("matrix.")):
            return False
        return (known.text == comparison[3]) != (comparison[2] == "=")

    def _lookup(self, name: str) -> Value | None:
        return self._names.get(name.lower().removeprefix("github.event."))

    def _evaluate(self, expression: str, origin: Origin) -> Value:
        """A name or a string, or the first that is known of `a || b || 'c'`."""
        is_fallback = False
        for term in map(str.strip, expression.split("||")):
            if literal := re.fullmatch(r"'([^']*)'", term):
                return Value(literal[1], origin, is_fallback)
            if not re.fullmatch(r"[\w.-]+", term):
                break
            if (known := self._lookup(term)) and known.text:
                return known._replace(is_fallback=is_fallback or known.is_fallback)
            is_fallback |= not term.removeprefix("github.event.").startswith("inputs.")
        return Value(UNKNOWN, origin)


_EMPTY = _Scope({"github.workspace": _TOP}, {"GITHUB_WORKSPACE": _TOP})


def read(files: Files) -> list[Clue]:
    return _Reader(files).read()


def workflows(files: Files) -> list[str]:
    folder = os.path.join(files.repository, ".github", "workflows")
    with files.skipping(folder):
        return [os.path.join(folder, name) for name in files.world.names(folder, (".yml", ".yaml"))]
    return []


class _Reader:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._used: set[str] = set()  # the files that were read with their callers' inputs

    def read(self) -> list[Clue]:
        files, found = self._files, []
        for path in sorted(workflows(files), key=self._is_reusable):
            if not (path in self._used and self._is_reusable(path)):
                with files.counting_steps(path):
                    jobs = list(self._workflow(path, {}, [], 0))
                    is_uncalled = self._is_reusable(path)
                    for job in jobs:
                        job.may_never_run = is_uncalled
                    found += clues_of(jobs)
        for path in files.named(r"action\.ya?ml"):
            if path not in self._used:
                with files.counting_steps(path):
                    job = Job(files)
                    job.may_never_run = True
                    self._action(job, path, _EMPTY, {}, 0)
                    found += job.clues()
        return found

    def _document(self, path: str) -> yaml.Node | None:
        return self._files.document(path, also_with=_USES_A_LOCAL_FILE)

    def _is_reusable(self, path: str) -> bool:
        """Whether it runs only when another calls it."""
        triggers = yaml.at(self._document(path), "on")
        return (list(yaml.members(triggers)) or [yaml.text_of(triggers)]) == ["workflow_call"]

    def _workflow(
        self, path: str, given: dict[str, Value], watched: list[str], depth: int
    ) -> Iterator[Job]:
        document = yaml.members(self._document(path))
        inputs: dict[str, Value] = {}
        for trigger in yaml.members(document.get("on")).values():
            inputs |= _defaults(trigger)
            patterns = map(yaml.text_of, yaml.items(yaml.at(trigger, "paths")))
            watched = watched + [each for each in patterns if not each.startswith("!")]
        inputs |= given
        scope = _EMPTY.adding("inputs", inputs)
        variables = scope.values(document.get("env"))
        scope = scope.adding("env", variables)
        start = yaml.at(document.get("defaults"), "run", "working-directory")
        for name, node in yaml.members(document.get("jobs")).items():
            settings = yaml.members(node)
            if _EMPTY.rules_out(settings.get("if")):
                continue
            for combination in self._combinations(yaml.at(node, "strategy", "matrix"), scope):
                self._files.count(1 + len(watched))
                own = scope.adding("matrix", combination)
                called = yaml.text_of(settings.get("uses"))
                if called.startswith("./") and depth < limits.INCLUDE_DEPTH:
                    passed = own.values(settings.get("with"))
                    jobs = list(self._workflow(self._local(called), passed, watched, depth + 1))
                else:
                    jobs = [job := Job(self._files)]
                    for key, value in (inputs | variables).items():
                        job.setting(key, value, is_shared=True)
                    for pattern in watched:
                        job.watches(pattern)
                    self._job(job, settings, own, start)
                for job in jobs:
                    job.called(name, os.path.basename(path))
                    yield job

    def _job(
        self, job: Job, settings: dict[str, yaml.Node], scope: _Scope, start: yaml.Node | None
    ) -> None:
        scope = _with_variables_of(job, settings, scope)
        container = settings.get("container")
        if image := yaml.at(container, "image") or container:
            job.image(scope.value(value_of(image)))
        for service in yaml.members(settings.get("services")).values():
            job.service(value_of(yaml.at(service, "image") or service))
        if called := settings.get("uses"):
            job.action(value_of(called), scope.values(settings.get("with")))
        start = yaml.at(settings.get("defaults"), "run", "working-directory") or start
        self._steps(job, settings.get("steps"), scope, scope.text(start), 0)

    def _steps(
        self, job: Job, steps: yaml.Node | None, outer: _Scope, start: str, depth: int
    ) -> None:
        for step in map(yaml.members, yaml.items(steps)):
            self._files.count()
            if outer.rules_out(step.get("if")):
                continue
            scope = _with_variables_of(job, step, outer)
            if "run" in step:
                directory = scope.text(step.get("working-directory")) or start
                if directory:
                    job.directory(directory)
                is_optional = not _ALWAYS.fullmatch(yaml.text_of(step.get("if")))
                job.script(scope.script(step["run"]), directory, is_optional=is_optional)
            if "uses" not in step:
                continue
            name, inputs = value_of(step["uses"]), scope.values(step.get("with"))
            if name.text.startswith("docker://"):
                job.image(Value(name.text.removeprefix("docker://"), name.origin))
            if not name.text.startswith("./"):
                job.action(name, inputs, scope.values(step.get("env")))
            elif depth < limits.INCLUDE_DEPTH:
                for file in ("action.yml", "action.yaml"):
                    self._action(job, self._local(f"{name.text}/{file}"), scope, inputs, depth + 1)

    def _action(
        self, job: Job, path: str, scope: _Scope, given: dict[str, Value], depth: int
    ) -> None:
        document = self._document(path)
        inputs = _defaults(document) | given
        for name, value in inputs.items():
            job.setting(name, value)
        steps = yaml.at(document, "runs", "steps")
        self._steps(job, steps, scope.adding("inputs", inputs), "", depth)

    def _local(self, written: str) -> str:
        path = os.path.normpath(os.path.join(self._files.repository, written))
        self._used.add(path)
        return path

    def _combinations(self, matrix: yaml.Node | None, scope: _Scope) -> list[dict[str, Value]]:
        axes = yaml.members(matrix)
        included = yaml.items(axes.pop("include", None))[:_MOST_COMBINATIONS]
        axes.pop("exclude", None)
        choices = []
        for name, axis in axes.items():
            if items := yaml.items(axis)[:_MOST_COMBINATIONS]:
                choices.append([self._entry({name: item}, scope) for item in items])
        products = itertools.islice(itertools.product(*choices), _MOST_COMBINATIONS)
        base = [{k: v for each in product for k, v in each.items()} for product in products]
        base = [combination for combination in base if combination]
        added = []
        for entry in (self._entry(yaml.members(node), scope) for node in included):
            shared = [name for name in entry if base and name.partition(".")[0] in axes]
            matching = [
                c for c in base if all(c.get(n, entry[n]).text == entry[n].text for n in shared)
            ]
            for combination in matching:
                combination.update(entry)
            if not matching:
                added.append(entry)
        return base + added or [{}]

    def _entry(self, members: dict[str, yaml.Node], scope: _Scope) -> dict[str, Value]:
        """A matrix's values by the names that follow `matrix.`."""
        found = {}
        for name, node in members.items():
            found[name] = scope.value(value_of(node))
            inner = scope.values(node)
            self._files.count(1 + len(inner))
            found |= {f"{name}.{key}": value for key, value in inner.items()}
        return found


def _defaults(node: yaml.Node | None) -> dict[str, Value]:
    declared = yaml.members(yaml.at(node, "inputs"))
    defaults = {name: yaml.at(each, "default") for name, each in declared.items()}
    return {name: value_of(default) for name, default in defaults.items() if default}


def _with_variables_of(job: Job, settings: dict[str, yaml.Node], scope: _Scope) -> _Scope:
    variables = scope.values(settings.get("env"))
    for name, value in variables.items():
        job.setting(name, value)
    return scope.adding("env", variables)
