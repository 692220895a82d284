"""What Dockerfiles install."""

from __future__ import annotations

import os
import re

from tenv.fleet.clues.ci.jobs import Job
from tenv.fleet.clues.clue import Clue
from tenv.fleet.clues.files import UNKNOWN, Files, Value, with_variables
from tenv.fleet.clues.text import spellings
from tenv.formats.text import Origin

_FILE_NAME = r"(.*\.)?(docker|container)file([.-](?!md$|dockerignore$).*)?"
_IMAGE = re.compile(r"^(?:FROM\s+(?:--\S+\s+)?|COPY\s.*--from=)(\S+)", re.IGNORECASE)
_VARIABLE = re.compile(r"(?:^(?:ARG|ENV)\s+(\w+)\s+|\b(\w+)=)[\"']?([^\s\"'\\]+)", re.IGNORECASE)


def read(files: Files) -> list[Clue]:
    found = []
    for path in files.named(_FILE_NAME):
        text = files.text(path)
        if spellings.may_name_a_tool(text):
            with files.counting_steps(path):
                places = files.layout.around(os.path.dirname(path))
                found += _job(files, path, text).clues_at(places)
    return found


def _job(files: Files, path: str, text: str) -> Job:
    job = Job(files)
    variables: dict[str, Value] = {}
    for number, written in enumerate(map(str.strip, text.split("\n")), 1):
        if not written or written.startswith("#"):
            continue
        line = with_variables(Value(written, Origin(path, number)), variables)
        if image := _IMAGE.search(line.text):
            job.image(Value(image[1], line.origin))
            continue
        for spaced, assigned, value in _VARIABLE.findall(line.text):
            if value != UNKNOWN:
                variables[spaced or assigned] = Value(value, line.origin)
                job.setting(spaced or assigned, variables[spaced or assigned])
        job.script([line])
    return job
