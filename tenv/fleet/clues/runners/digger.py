"""Each project's engine in `digger.yml`. The versions are in the workflow that runs Digger."""

from __future__ import annotations

import os
from collections.abc import Iterator

from tenv.fleet.clues.files import Files, value_of
from tenv.fleet.clues.runners.projects import Run
from tenv.formats import yaml_nodes as yaml
from tenv.project import globs, tree
from tenv.tools import OPENTOFU, TERRAFORM


def read(files: Files, roots: list[str]) -> Iterator[Run]:
    for path in (os.path.join(files.repository, name) for name in ("digger.yml", "digger.yaml")):
        with files.counting_steps(path):
            yield from _runs(files, files.document(path, also_with="."), roots)


def _runs(files: Files, document: yaml.Node | None, roots: list[str]) -> Iterator[Run]:
    names = {tree.relative(root, files.repository): root for root in roots}
    for project in yaml.items(yaml.at(document, "projects")):
        name = os.path.normpath(yaml.text_of(yaml.at(project, "dir"))).replace(os.sep, "/")
        if name in names:
            yield _run(document, project, names[name])
    generating = yaml.at(document, "generate_projects")
    for block in filter(None, [generating, *yaml.items(yaml.at(generating, "blocks"))]):
        files.count()
        included, excluded = (yaml.text_of(yaml.at(block, key)) for key in ("include", "exclude"))
        for name, root in names.items() if included else ():
            is_excluded = excluded and globs.matches_extended(excluded, name)
            if globs.matches_extended(included, name) and not is_excluded:
                yield _run(document, block, root)


def _run(document: yaml.Node | None, project: yaml.Node, root: str) -> Run:
    """Terragrunt picks its own engine, and so may a workflow that applies with a script."""
    is_general = project is yaml.at(document, "generate_projects")  # which has no such key
    switch = None if is_general else yaml.at(project, "opentofu")
    engine = OPENTOFU if yaml.is_true(switch) else TERRAFORM
    workflow = yaml.text_of(yaml.at(project, "workflow")) or "default"
    steps = yaml.items(yaml.at(document, "workflows", workflow, "apply", "steps"))
    is_scripted = steps and not any("apply" in (yaml.text_of(s), *yaml.members(s)) for s in steps)
    is_other = any(yaml.is_true(yaml.at(project, key)) for key in ("terragrunt", "pulumi"))
    return Run(
        root, None if is_other or is_scripted else engine, value_of(switch or project).origin
    )
