"""TFLint's `required_version`, from the configuration that TFLint would load."""

from __future__ import annotations

import os

from tenv.hcl import documents
from tenv.hcl.scanner import UnknownValueError
from tenv.project import tree
from tenv.project.requirements import Requirement, Requirements, constant
from tenv.tools import TFLINT
from tenv.world import World


def requirements(world: World, directory: str, named: str, personal: bool) -> Requirements:
    """`named` is the value of `--config`. TFLint looks in no directory above."""
    named = named or world.variable("TFLINT_CONFIG_FILE")
    places = [directory, tree.home(world)] if personal and tree.home(world) else [directory]
    paths = [os.path.join(place, name) for place in places for name in TFLINT.config_files]
    if named:
        paths = [os.path.normpath(os.path.join(directory, named))]
    path = next(filter(world.is_file, paths), None)
    body = documents.read(world, path, (b"required_version",)) if path else None
    found = Requirements()
    for block in body.blocks("tflint") if body else ():
        for attribute in block.attributes("required_version"):
            try:
                if text := constant(attribute):
                    found.known.append(Requirement(attribute.name, text, attribute.origin))
            except UnknownValueError as unknown:
                found.unknown.append(unknown.about(attribute))
    return found
