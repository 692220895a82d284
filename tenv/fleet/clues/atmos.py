"""The versions that Atmos's GitHub actions install, from `atmos.yaml`."""

from __future__ import annotations

import os

from tenv.fleet.clues.clue import Clue
from tenv.fleet.clues.files import Files, value_of, values_of
from tenv.fleet.clues.jobs import Job
from tenv.formats import yaml_nodes as yaml


def read(files: Files) -> list[Clue]:
    found = []
    for path in files.named(r"\.?atmos\.yaml"):
        document, job = files.document(path), Job(files)
        job.applies = True
        with files.counting_steps(path):
            gitops = yaml.at(document, "integrations", "github", "gitops")
            for name, value in values_of(gitops).items():
                job.setting(name, value)
            if command := yaml.at(document, "components", "terraform", "command"):
                job.setting("command", value_of(command))
            found += job.clues(files.layout.around(os.path.dirname(path)))
    return found
