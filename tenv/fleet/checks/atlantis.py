"""Where `atlantis.yaml` would run another engine or version than the project asks for."""

from __future__ import annotations

from collections.abc import Iterator

from tenv.fleet.project import Project
from tenv.fleet.survey import Use, survey
from tenv.formats import yaml_nodes as yaml
from tenv.formats.text import Origin
from tenv.project.atlantis import AtlantisProject, projects_in
from tenv.resolve.limiting import conflicts
from tenv.resolve.root import Root
from tenv.tools import find_engine
from tenv.version import Version


def disagreements(project: Project) -> Iterator[tuple[Origin, str]]:
    for entry in projects_in(project.context.world, project.top):
        for root in entry.roots_among(project.roots):
            uses = survey([Root(project.context, root)])
            engines = [use for use in uses if use.demand and use.demand.tool.is_engine]
            if engines:
                yield from _of_entry(project, entry, engines)


def _of_entry(
    project: Project, entry: AtlantisProject, engines: list[Use]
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
        objections = [_objection(each, Version.parse(text)) for each in engines]
        if all(objections):
            yield (
                yaml.origin_of(node, path),
                f"terraform_version is {text}, but {root} {objections[0]}",
            )


def _objection(use: Use, version: Version | None) -> str:
    demand = use.demand
    if demand is None or use.runs_system:
        return ""
    if version is None or not demand.ranked([version]):
        return f"needs {demand.tool} {demand.wanted} ({demand.reason})"
    return next((f"has {each}" for each in conflicts(use.root, demand.tool, version)), "")
