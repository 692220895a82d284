"""GitHub's workflows, with the local actions and workflows that they use."""

from __future__ import annotations

import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator

from tenv import limits
from tenv.fleet.clues.ci.jobs import Job, clues_of
from tenv.fleet.clues.clue import Clue
from tenv.fleet.clues.files import (
    LONGEST_VALUE,
    UNKNOWN,
    Files,
    Value,
    assigned_in,
    lines_of,
    script_with,
    substituted,
    unsure,
    value_of,
    values_of,
)
from tenv.formats import yaml_nodes as yaml
from tenv.formats.text import Origin
from tenv.tools import ENGINES

_EXPRESSION = re.compile(r"\$\{\{([^{}]*)\}\}")
_TERM = re.compile(r"(!?)\s*([\w.-]+)(?:\s*([=!])=\s*'?([^']*)'?)?")
_ALWAYS = re.compile(r"|true|always\(\)|success\(\)|! ?cancelled\(\)")
_USES_A_LOCAL_FILE = r"uses:\s*[\"']?\./"
_MOST_COMBINATIONS = 256  # GitHub's own limit

_HERE = Value("", Origin(""))
_TOP = Value("/.", Origin(""))


class _Scope:
    """What an expression can see, by names such as `env.tf_version`."""

    def __init__(
        self, names: dict[str, Value], variables: dict[str, Value], *, is_called: bool = False
    ) -> None:
        self._names = names
        self._variables = variables
        self._is_called = is_called  # otherwise, whoever starts a run chooses its inputs

    def adding(self, context: str, values: dict[str, Value], *, is_called: bool = False) -> _Scope:
        if not (values or is_called):
            return self
        names = {f"{context}.{name.lower()}": value for name, value in values.items()}
        variables = self._variables | values if context == "env" else self._variables
        return _Scope(self._names | names, variables, is_called=self._is_called or is_called)

    def exported_by(self, script: list[Value]) -> set[str]:
        """The variables that it may set for later steps."""
        writing = [line.text for line in script if "GITHUB_ENV" in line.text]
        if any("=" not in text for text in writing):
            return set(self._variables)
        return assigned_in(script) if writing else set()

    def doubting(self, names: set[str]) -> _Scope:
        return self.adding("env", unsure(self._variables, names))

    def value(self, value: Value) -> Value:
        return substituted(value, _EXPRESSION, lambda match: self._evaluate(match[1], value.origin))

    def values(self, node: yaml.Node | None) -> dict[str, Value]:
        return {name: self.value(value) for name, value in values_of(node).items()}

    def script(self, node: yaml.Node | None) -> list[Value]:
        return script_with([self.value(line) for line in lines_of(node)], self._variables)

    def conditions(self, node: yaml.Node | None) -> set[str] | None:
        """The parts of an `if` that the files leave open. None where it never holds."""
        text = yaml.text_of(node)[:LONGEST_VALUE].removeprefix("${{").removesuffix("}}")
        terms = [text] if "||" in text or "!(" in text else text.split("&&")
        verdicts = {term: self._holds(term) for term in map(str.strip, terms)}
        return None if False in verdicts.values() else {t for t in verdicts if not verdicts[t]}

    def may_never_hold(self, conditions: set[str]) -> bool:
        """An event or an earlier step only says when a job applies. These may say whether."""
        contexts = "matrix|env|vars|inputs" if self._is_called else "matrix|env|vars"
        return any(re.search(rf"\b(?:{contexts})[.\[]", term) for term in conditions)

    def _holds(self, term: str) -> bool | None:
        if term == "false" or _ALWAYS.fullmatch(term):
            return term != "false"
        parts = _TERM.fullmatch(term)
        known = self._lookup(parts[2]) if parts else None
        if parts is None or known is None or known.is_unsure or UNKNOWN in known.text:
            return None
        negation, name, operator, other = parts.groups()
        is_true = known.text == other if operator else known.text not in ("", "false")
        holds = is_true != (bool(negation) or operator == "!")
        if name.startswith("matrix.") or any(other in (e.name, e.title.lower()) for e in ENGINES):
            return holds
        # An input may be only the default of a run that somebody starts, so it rules nothing out.
        return (holds and self.may_never_hold({term})) or None

    def _lookup(self, name: str) -> Value | None:
        return self._names.get(name.lower().removeprefix("github.event."))

    def _evaluate(self, expression: str, origin: Origin) -> Value:
        """A name or a string, or the first that is known of `a || b || 'c'`."""
        is_unsure = False
        for term in map(str.strip, expression.split("||")):
            if literal := re.fullmatch(r"'([^']*)'", term):
                return Value(literal[1], origin, is_unsure)
            if not re.fullmatch(r"[\w.-]+", term):
                break
            if (known := self._lookup(term)) and known.text:
                return known._replace(is_unsure=is_unsure or known.is_unsure)
            is_unsure |= not term.removeprefix("github.event.").startswith("inputs.")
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
        self._exported: dict[Job, set[str]] = defaultdict(set)  # through GITHUB_ENV, so far

    def read(self) -> list[Clue]:
        files, found = self._files, []
        for path in sorted(workflows(files), key=self._is_reusable):
            if not (path in self._used and self._is_reusable(path)):
                with files.counting_steps(path):
                    jobs = list(self._workflow(path, {}, [], 0))
                    is_uncalled = self._is_reusable(path)
                    for job in jobs:
                        job.is_in_doubt |= is_uncalled
                    found += clues_of(jobs)
        for path in files.named(r"action\.ya?ml"):
            if path not in self._used:
                with files.counting_steps(path):
                    job = Job(files)
                    job.is_in_doubt = True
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
        scope = _EMPTY.adding("inputs", inputs, is_called=depth > 0)
        variables = scope.values(document.get("env"))
        scope = scope.adding("env", variables)
        start = yaml.at(document.get("defaults"), "run", "working-directory")
        for name, node in yaml.members(document.get("jobs")).items():
            settings = yaml.members(node)
            conditions = scope.conditions(settings.get("if"))
            if conditions is None:
                continue
            titles = [yaml.text_of(each.get("name")) for each in (settings, document)]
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
                    job.called(name, os.path.basename(path), *titles)
                    job.is_in_doubt |= scope.may_never_hold(conditions)
                    job.is_open_ended |= depth > 0  # it may have callers that name it by its URL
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
        self._steps(
            job, settings.get("steps"), scope, scope.value(value_of(start)) if start else _HERE, 0
        )

    def _steps(
        self, job: Job, steps: yaml.Node | None, outer: _Scope, start: Value, depth: int
    ) -> None:
        for step in map(yaml.members, yaml.items(steps)):
            self._files.count()
            scope = outer.doubting(self._exported[job])
            conditions = scope.conditions(step.get("if"))
            if conditions is not None:
                with job.step(conditions, is_unclear=scope.may_never_hold(conditions)):
                    self._step(job, step, _with_variables_of(job, step, scope), start, depth)

    def _step(
        self, job: Job, step: dict[str, yaml.Node], scope: _Scope, start: Value, depth: int
    ) -> None:
        if "run" in step:
            own = step.get("working-directory")
            directory = scope.value(value_of(own)) if own else start
            if directory.text:
                job.directory(directory.text)
            with job.step(is_unclear=directory.is_unsure):
                job.script(scope.script(step["run"]), directory.text)
            self._exported[job] |= scope.exported_by(lines_of(step["run"]))
        if "uses" not in step:
            return
        name, inputs = value_of(step["uses"]), scope.values(step.get("with"))
        if name.text.startswith("docker://"):  # which serves only this step
            job.image(Value(name.text.removeprefix("docker://"), name.origin, is_unsure=True))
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
        self._steps(job, steps, scope.adding("inputs", inputs, is_called=True), _HERE, depth)

    def _local(self, written: str) -> str:
        path = os.path.normpath(os.path.join(self._files.repository, written))
        self._used.add(path)
        return path

    def _combinations(self, matrix: yaml.Node | None, scope: _Scope) -> list[dict[str, Value]]:
        axes = yaml.members(matrix)
        included = yaml.items(axes.pop("include", None))[:_MOST_COMBINATIONS]
        excluded = axes.pop("exclude", None)
        choices = []
        for name, axis in axes.items():
            if items := yaml.items(axis)[:_MOST_COMBINATIONS]:
                choices.append([self._entry({name: item}, scope) for item in items])
        products = itertools.islice(itertools.product(*choices), _MOST_COMBINATIONS)
        base = [{k: v for each in product for k, v in each.items()} for product in products]
        # What an expression may exclude is left out, so that only a guess can serve its roots.
        base = [combination for combination in base if combination and not yaml.text_of(excluded)]
        for node in yaml.items(excluded)[:_MOST_COMBINATIONS]:
            known = self._entry(yaml.members(node), scope).items()
            texts = [(name, value.text) for name, value in known if UNKNOWN not in value.text]
            base = [c for c in base if any(n in c and c[n].text != text for n, text in texts)]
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
