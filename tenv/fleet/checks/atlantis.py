"""Where `atlantis.yaml` would run another engine or version than the project asks for."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Iterator

from tenv.fleet.survey import Project, survey
from tenv.formats import yaml_nodes as yaml
from tenv.formats.text import Origin
from tenv.project.atlantis import AtlantisProject, projects_in
from tenv.resolve.demand import Demand
from tenv.resolve.versions import conflicts
from tenv.tools import find_engine
from tenv.version import Version


def disagreements(project: Project) -> Iterator[tuple[Origin, str]]:
    for entry in projects_in(project.context.world, project.top):
        for root in roots_of(project, entry.directory):
            uses = survey(project.context, [root])
            engines = [use.demand for use in uses if use.demand and use.demand.tool.is_engine]
            if engines:
                yield from _of_entry(project, entry, engines)


def roots_of(project: Project, directory: str) -> list[str]:
    """`directory` is an entry's, and may be a pattern."""
    if os.path.isdir(directory):
        return [directory]
    pattern = project.name_of(directory)
    return [root for root in project.roots if fnmatch.fnmatchcase(project.name_of(root), pattern)]


def _of_entry(
    project: Project, entry: AtlantisProject, engines: list[Demand]
) -> Iterator[tuple[Origin, str]]:
    root, path = project.name_of(engines[0].directory), entry.origin.name
    node = entry.settings.get("terraform_distribution")
    if node and (distribution := yaml.text_of(node)):
        chosen = [each for each in engines if each.tool is find_engine(distribution)]
        if not chosen:
            said = f"terraform_distribution is {distribution}, but {root} uses {engines[0].tool}"
            yield yaml.origin_of(node, path), said
            return
        engines = chosen
    node = entry.settings.get("terraform_version")
    if node and (text := yaml.text_of(node)):
        objections = [_objection(project, each, Version.parse(text)) for each in engines]
        if all(objections):
            yield (
                yaml.origin_of(node, path),
                f"terraform_version is {text}, but {root} {objections[0]}",
            )


def _objection(project: Project, demand: Demand, version: Version | None) -> str:
    if demand.request.is_system:
        return ""
    if version is None or not demand.ranked([version]):
        return f"needs {demand.tool} {demand.wanted} ({demand.reason})"
    return next((f"has {each}" for each in conflicts(project.context, demand, version)), "")
