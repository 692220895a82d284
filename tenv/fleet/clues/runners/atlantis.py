"""Each root's project in `atlantis.yaml`."""

from __future__ import annotations

import os
import re

from tenv.fleet.clues.clue import Clue, Role
from tenv.fleet.clues.files import Files, Value, lines_of, value_of
from tenv.fleet.clues.text import commands, spellings
from tenv.formats import yaml_nodes as yaml
from tenv.project import atlantis
from tenv.project.atlantis import AtlantisProject
from tenv.project.state import writers
from tenv.tools import ENGINES, OPENTOFU, TERRAFORM, Tool, find_engine


def read(files: Files, roots: list[str]) -> list[Clue]:
    projects: list[tuple[AtlantisProject, frozenset[str]]] = []
    for directory in dict.fromkeys((files.top, files.repository)):
        with files.skipping(os.path.join(directory, atlantis.FILE_NAMES[0])):
            listed = files.world.once(atlantis.projects_in, directory)
            projects += [(each, frozenset(each.roots_among(roots))) for each in listed]
    # Where some projects ask for OpenTofu, the server's default must be the other.
    default = TERRAFORM if OPENTOFU in (_distribution_of(each) for each, _ in projects) else None
    found = []
    for project, places in projects:
        settings, stated = project.settings, _engine_of(project)
        node = settings.get("terraform_version") or settings.get("terraform_distribution")
        written = value_of(node) if node else Value("", project.origin)
        request = spellings.request_of(written.text)
        by_number = writers.only_engine(request.exact) if request and request.exact else None
        # The server may define the workflow, and then only its name hints at what it runs.
        hints_at_opentofu = "tofu" in yaml.text_of(settings.get("workflow"))
        shown = stated or by_number or (None if hints_at_opentofu else default)
        is_sure = request is not None and _applies_with_its_version(files, project)
        for engine in [stated] if stated else ENGINES:
            if engine is shown or not by_number:
                mention = (engine, request, written.origin)
                found.append(Clue(*mention, places, Role.APPLIES, engine is shown, is_sure))
    return found


def _applies_with_its_version(files: Files, project: AtlantisProject) -> bool:
    """A `run` step gets the server's default, unless it asks for the project's version."""
    name = yaml.text_of(project.settings.get("workflow")) or "default"
    if not project.workflow:
        return name == "default"  # the server defines any other
    document = files.document(project.origin.name, also_with=".")
    stage = yaml.at(document, "workflows", name, "apply", "steps")
    steps = yaml.items(stage)
    scripts = (yaml.at(step, "run", "command") or yaml.at(step, "run") for step in steps)
    lines = (commands.without_text(line.text) for script in scripts for line in lines_of(script))
    if any(command.may_apply for line in lines for command in commands.in_line(line)):
        return "ATLANTIS_TERRAFORM_VERSION" in project.workflow
    return not stage or any("apply" in (yaml.text_of(s), *yaml.members(s)) for s in steps)


def _engine_of(project: AtlantisProject) -> Tool | None:
    if re.search(r"^[^#\n]*\btofu\b", project.workflow, re.MULTILINE):
        return OPENTOFU
    return _distribution_of(project)


def _distribution_of(project: AtlantisProject) -> Tool | None:
    return find_engine(yaml.text_of(project.settings.get("terraform_distribution")))
