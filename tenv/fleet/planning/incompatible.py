"""What is known to break under the other engine. The tests try each fact with the real ones."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from tenv.errors import TenvError
from tenv.fleet.configuration import Configuration
from tenv.fleet.notes import Notes
from tenv.fleet.planning.step import Step
from tenv.fleet.project import Project
from tenv.fleet.workspaces import Workspaces, name_of
from tenv.formats.text import Origin, as_utf8
from tenv.hcl.scanner import Body, UnknownValueError
from tenv.messages import listed
from tenv.project import modules
from tenv.project.state import backend, writers
from tenv.resolve.root import Root
from tenv.tools import OPENTOFU, TERRAFORM, Tool
from tenv.version import Version
from tenv.world import World

_MOST_PLACES = 20
# Comments and plain strings are matched only to be passed over.
_CALL = re.compile(rb'(?s:/\*.*?\*/)|#.*|(?<!:)//.*|"[^"\n${]*"|(?<![\w:.-])([\w:]+)\s*\(')


@dataclass(frozen=True)
class Feature:
    """One that an engine lacks."""

    engine: Tool
    path: str  # a function with its brackets, or nested names. A block's label follows a space
    since: Version | None = None  # the first release that has it after all

    @property
    def word(self) -> str:
        return re.split("[/ ]", self.path.removesuffix(" *").removesuffix("()"))[-1]

    def __str__(self) -> str:
        if self.path.endswith("()"):
            return f"the function `{self.word}`"
        *outer, name = (each.removesuffix(" *") for each in self.path.split("/"))
        return f"`{name}` in `{outer[-1]}`" if outer else f"the `{name}` block"


FEATURES = (
    Feature(OPENTOFU, "provider::terraform::decode_tfvars()", Version(1, 10, 0)),
    Feature(OPENTOFU, "provider::terraform::encode_expr()", Version(1, 10, 0)),
    Feature(OPENTOFU, "provider::terraform::encode_tfvars()", Version(1, 10, 0)),
    Feature(OPENTOFU, "ephemeralasnull()", Version(1, 11, 0)),
    Feature(OPENTOFU, "convert()", Version(1, 13, 0)),
    Feature(OPENTOFU, "action *"),
    Feature(OPENTOFU, "ephemeral *", Version(1, 11, 0)),
    Feature(OPENTOFU, "variable */ephemeral", Version(1, 11, 0)),
    Feature(OPENTOFU, "variable */const", Version(1, 12, 0)),
    Feature(OPENTOFU, "output */type"),
    Feature(OPENTOFU, "import/identity", Version(1, 12, 0)),
    Feature(OPENTOFU, "removed/lifecycle", Version(1, 10, 0)),
    Feature(OPENTOFU, "terraform/backend s3/use_lockfile", Version(1, 10, 0)),
    Feature(OPENTOFU, "terraform/backend azurerm/use_cli", Version(1, 11, 0)),
    Feature(OPENTOFU, "terraform/backend azurerm/lookup_blob_endpoint"),
    Feature(OPENTOFU, "terraform/backend oci"),
    Feature(TERRAFORM, "base64gunzip()"),
    Feature(TERRAFORM, "cidrcontains()"),
    Feature(TERRAFORM, "urldecode()"),
    Feature(TERRAFORM, "terraform/encryption"),
    Feature(TERRAFORM, "provider */for_each"),
    Feature(TERRAFORM, "resource */lifecycle/enabled"),
)

_Problem = tuple[str, Origin]


def warn(project: Project, notes: Notes, steps: list[Step], states: dict[str, Workspaces]) -> None:
    """`states` are by directory."""
    places: dict[str, dict[str, None]] = defaultdict(dict)
    for step in steps:
        root = Root(project.context, step.start.directory)
        found = [*_lacking(root, step)]
        found += _without_hostname(root) if step.tool is OPENTOFU else _unseen_files(root)
        for problem, origin in found:
            places[problem][f"{project.name_of(origin.name)}:{origin.line}"] = None
        for each in states[root.directory].in_use if step.tool is TERRAFORM else ():
            if each.condition == writers.ENCRYPTED:
                problem = "Terraform cannot read an encrypted state; have OpenTofu decrypt it first"
                path = root.states.locate(OPENTOFU, each.workspace).path
                name = project.name_of(path) if path else name_of(step.start.root, each)
                places[problem][name] = None
    for problem, names in places.items():
        notes.warn(f"{listed(names, most=_MOST_PLACES)}: {problem}")


def _lacking(root: Root, step: Step) -> Iterator[_Problem]:
    features = [
        each
        for each in FEATURES
        if each.engine is step.tool and (each.since is None or step.version.core < each.since)
    ]
    words = tuple(each.word.encode() for each in features)
    files = list(Configuration(root, step.tool).files(words))
    for feature in features:
        problem = f"{step.tool} {step.version} does not know {feature}"
        problem += f", which came in {feature.since}" if feature.since else ""
        for file in files:
            for origin in _uses(root, file, feature):
                yield problem, origin
        with suppress(UnknownValueError):
            state = root.unit.remote_state() if root.unit else None
            own = f"terraform/backend {state.backend}" if state else ""
            if state and feature.path in (
                own,
                *(f"{own}/{name}" for name in state.names()),
                "terraform/encryption" * state.has("encryption"),
            ):
                yield problem, state.origin


def _uses(root: Root, file: Body, feature: Feature) -> list[Origin]:
    if feature.path.endswith("()"):
        return root.world.once(_calls_in, file.origin.name).get(feature.word, [])
    *outer, name = feature.path.split("/")
    bodies = _blocks([file], *outer)
    attributes = [each.origin for body in bodies for each in body.attributes(name)]
    return attributes + [each.origin for each in _blocks(bodies, name)]


def _blocks(bodies: list[Body], *path: str) -> list[Body]:
    for name, _, label in (each.partition(" ") for each in path):
        inner = (block for body in bodies for block in body.blocks(name, labelled=bool(label)))
        bodies = [block for block in inner if label in ("", "*", block.label)]
    return bodies


def _calls_in(world: World, path: str) -> dict[str, list[Origin]]:
    """By the function's name."""
    found: dict[str, list[Origin]] = defaultdict(list)
    is_for_engine = modules.is_configuration(os.path.basename(path))  # and not Terragrunt's
    data = as_utf8(world.read_existing(path)) if is_for_engine else b""
    line, counted = 1, 0
    for match in _CALL.finditer(data):
        if match[1]:
            line, counted = line + data.count(b"\n", counted, match.start()), match.start()
            found[match[1].decode()].append(Origin(path, line))
    return found


def _without_hostname(root: Root) -> Iterator[_Problem]:
    with suppress(TenvError):
        own = root.states.configured(OPENTOFU)
        if own and own.kind in backend.HCP_KINDS:
            in_use = root.states.locate(OPENTOFU).backend  # with what `init` was given
            if not (own.setting("hostname") or in_use.setting("hostname")):
                problem = 'OpenTofu has no default host; add hostname = "app.terraform.io"'
                yield problem, own.origin


def _unseen_files(root: Root) -> Iterator[_Problem]:
    for place in filter(None, root.module_directories):
        for name in modules.without_twins(root.world, place):
            yield "Terraform does not read .tofu files", Origin(os.path.join(place, name), 1)
