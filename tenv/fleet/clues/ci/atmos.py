"""The versions that Atmos's GitHub actions install, from `atmos.yaml`."""

from __future__ import annotations

import os
import re

from tenv.fleet.clues.ci import github
from tenv.fleet.clues.ci.jobs import Job
from tenv.fleet.clues.clue import Clue
from tenv.fleet.clues.files import Files, value_of, values_of
from tenv.fleet.clues.text import spellings
from tenv.formats import yaml_nodes as yaml
from tenv.tools import OPENTOFU, TERRAFORM

_USES_THE_ACTION = re.compile(r"^[^#\n]*uses:.*atmos.*apply", re.MULTILINE)


def read(files: Files) -> list[Clue]:
    found = []
    for path in files.named(r"\.?atmos\.yaml"):
        document, job = files.document(path), Job(files)
        job.may_apply = True
        with files.counting_steps(path):
            command = yaml.at(document, "components", "terraform", "command")
            engine = spellings.engine_of_value(yaml.text_of(command))
            if command and engine:
                job.uses(engine, value_of(command).origin)
            gitops = values_of(yaml.at(document, "integrations", "github", "gitops"))
            only = None if OPENTOFU in map(spellings.tool_of_setting, gitops) else TERRAFORM
            for name, value in gitops.items():
                tool = spellings.tool_of_setting(name)
                # Where both engines are installed, a stack may pick the other.
                if tool and (not tool.is_engine or tool is (engine or only)):
                    job.installs(tool, value, is_npm=True)
                else:
                    job.setting(name, value)
            places = files.layout.around(os.path.dirname(path))
            found += job.clues_at(places, applies=_is_applied(files))
    return found


def _is_applied(files: Files) -> bool:
    return any(_USES_THE_ACTION.search(files.text(path)) for path in github.workflows(files))
