"""As much of a GitHub Actions runner as the action and its recipe use."""

import os
import re
import shutil

import yaml


class Runner:
    """One job. Its cache is a directory that later jobs may share."""

    def __init__(self, box, action, setup_python=None):
        self.box, self.action, self.setup_python = box, action, setup_python
        self.cache, self.temp = box.top / "actions-cache", box.top / "runner-temp"
        shutil.rmtree(self.temp, ignore_errors=True)
        self.temp.mkdir()
        self.env = {"GITHUB_ACTIONS": "true", "RUNNER_TEMP": self.temp, "PATH": box.env["PATH"]}
        self.values = {"runner.os": "Linux", "runner.arch": "X64"}
        self.log = ""
        self._to_save = {}

    def run_job(self, job, **matrix):
        self.values |= {f"matrix.{name}": value for name, value in matrix.items()}
        self._run_steps(job["steps"])
        for key, paths in self._to_save.items():
            (self.cache / key).mkdir(parents=True)
            for path in (path for path in paths if path.exists()):
                _copy(path, self.cache / key / path.name)
        return {name: self._filled(text) for name, text in job.get("outputs", {}).items()}

    def _run_steps(self, steps):
        for step in steps:
            if not all(map(self._holds, filter(None, step.get("if", "").split(" && ")))):
                continue
            inputs = {name: self._filled(text) for name, text in step.get("with", {}).items()}
            outputs = self._use(step["uses"], inputs) if "uses" in step else self._run(step)
            for name, value in outputs.items():
                self.values[f"steps.{step.get('id')}.outputs.{name}"] = value

    def _holds(self, condition):
        name, wanted = re.fullmatch(r"(\S+) == '(.*)'", condition).groups()
        return self.values.get(name, "") == wanted

    def _filled(self, text):
        def value(match):
            return next(filter(None, map(self.values.get, match[1].split(" || "))), "")

        return re.sub(r"\$\{\{ (.*?) \}\}", value, str(text))

    def _use(self, name, inputs):
        if name.startswith("actions/setup-python@"):
            return {"python-path": str(self.setup_python)}
        if name.startswith("actions/cache@"):
            return self._restore(
                inputs["key"], [self.temp / p for p in inputs["path"].splitlines()]
            )
        if name.startswith("your-org/tenv@"):
            action = yaml.safe_load((self.action / "action.yml").read_text())
            assert inputs.keys() <= action["inputs"].keys()
            for key, declared in action["inputs"].items():
                self.values[f"inputs.{key}"] = inputs.get(key, declared["default"])
            self.env["GITHUB_ACTION_PATH"] = self.action
            self._run_steps(action["runs"]["steps"])
        return {}

    def _restore(self, key, paths):
        if not (self.cache / key).exists():
            self._to_save[key] = paths
            return {}
        for path in paths:
            if (saved := self.cache / key / path.name).exists():
                _copy(saved, path)
        return {"cache-hit": "true"}

    def _run(self, step):
        files = {name: self.temp / name for name in ("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH")}
        for path in files.values():
            path.write_text("")
        own = {name: self._filled(text) for name, text in step.get("env", {}).items()}
        directory = self._filled(step.get("working-directory", "."))
        assert "${{" not in step["run"], "an expression in a script can be made to run as code"
        command = (step.get("shell", "bash"), "-ec", step["run"])
        result = self.box.run(*command, cwd=directory, env=self.env | files | own).ok()
        self.log += result.out + result.err
        lines = {name: path.read_text().splitlines() for name, path in files.items()}
        self.env |= dict(line.split("=", 1) for line in lines["GITHUB_ENV"])
        self.env["PATH"] = ":".join([*lines["GITHUB_PATH"], self.env["PATH"]])
        return dict(line.split("=", 1) for line in lines["GITHUB_OUTPUT"])


def _copy(source, target):
    shutil.copytree(source, target, symlinks=True, copy_function=os.link)
