"""The packages in aqua's files."""

from __future__ import annotations

import os
import re

from tenv.fleet.clues.ci.jobs import Job
from tenv.fleet.clues.clue import Clue, below
from tenv.fleet.clues.files import Files, Value, value_of
from tenv.formats import yaml_nodes as yaml
from tenv.project import tree
from tenv.tools import TOOLS

# A folder of aqua's holds the files that its aqua.yaml imports.
_PATH = re.compile(r"(?:^|/)\.?aqua(?:/.+)?\.ya?ml$")
_BY_REPOSITORY = {tool.repository: tool for tool in TOOLS}


def read(files: Files) -> list[Clue]:
    found = []
    for path in files.named(r".*\.ya?ml"):
        name = tree.relative(path, files.repository)
        if match := _PATH.search(name):
            served = os.path.normpath(os.path.join(files.repository, name[: match.start()]))
            place = below(served if tree.is_within(served, files.top) else files.top)
            found += _job(files, path).clues_at(frozenset([place]))
    return found


def _job(files: Files, path: str) -> Job:
    job = Job(files)
    for package in map(yaml.members, yaml.items(yaml.at(files.document(path), "packages"))):
        name, _, version = yaml.text_of(package.get("name")).partition("@")
        if tool := _BY_REPOSITORY.get(name):
            written = value_of(package.get("version") or package["name"])
            job.installs(tool, Value(version or written.text, written.origin))
    return job
