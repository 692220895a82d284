"""Carrying a root's provider lock over to the other engine's registry.

An engine takes the newest version of a provider that has no entry under its own registry.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from tenv.errors import TenvError
from tenv.fleet.configuration import Configuration, provider_lock_of
from tenv.fleet.edits.pending import Edits
from tenv.fleet.planning.inventory import Inventory
from tenv.fleet.planning.step import Step
from tenv.hcl.expressions import Scope
from tenv.hcl.scanner import Attribute, UnknownValueError
from tenv.hcl.values import as_table, as_text
from tenv.project import provider_lock, tree
from tenv.project.editing import Saved
from tenv.project.state.writers import REGISTRIES
from tenv.resolve.root import Root

_HOSTS = {engine: host for host, engine in REGISTRIES.items()}
_WORDS = (b"required_providers", b"resource", b"data")


def stage(inventory: Inventory, edits: Edits, steps: list[Step]) -> None:
    project, world = inventory.project, inventory.project.context.world
    carried, targets = {}, set()  # the first by the path of the root's own file
    for step in filter(lambda step: step.changes_engine, steps):
        root = Root(project.context, step.start.directory)
        path = provider_lock_of(root)
        if data := edits.read(path):
            own = os.path.join(root.directory, tree.PROVIDER_LOCK)
            carried[own] = _carried_over(root, Saved(path, data), step)
            targets.add(world.real_path(path))
    sharing: dict[str, set[str]] = defaultdict(set)
    for each in inventory.everyone if carried else ():
        with suppress(TenvError):
            target = world.real_path(provider_lock_of(Root(project.context, each.directory)))
            sharing[target].add(os.path.join(each.directory, tree.PROVIDER_LOCK))
    for target in sorted(targets):
        old = edits.read(target) or b""
        wanted = {path: carried.get(path, old) for path in sorted(sharing[target])}
        # Roots that share it, by a link or as their source's, get their own unless all agree.
        shared = wanted.get(target, old)
        is_ours = tree.is_within(target, project.top) and not project.sight.hidden
        if is_ours and len(set(wanted.values())) == 1:
            shared = next(iter(wanted.values()))
        edits.write(target, shared)
        for path, data in wanted.items():
            if data != shared:
                edits.replace(path, data)


def _carried_over(root: Root, saved: Saved, step: Step) -> bytes:
    old_host, new_host = _HOSTS[step.start.tool], _HOSTS[step.tool]
    data = saved.text.encode(errors="surrogateescape")
    providers = provider_lock.providers_in(data)
    configuration = Configuration(root, step.tool)
    sources = set(_sources(configuration))
    # An entry whose source is spelled out is in use. Any other is left from an earlier `init`.
    present = {each.name for each in providers if each.host == new_host and each.address in sources}
    moved = {
        each.name
        for each in providers
        if each.host == old_host and (each.name in sources or each.address not in sources)
    }
    for each in reversed(providers):
        text = each.text
        if each.name in moved - present and each.host == new_host:
            text = b""
        elif each.name in moved and each.host == old_host:
            text = b"" if each.name in present else each.moved_to(new_host)
            # `init` drops an entry that turns out not to be needed.
            if step.state_keeps_providers or each.address in sources or not configuration.is_whole:
                gap = saved.line_end * (1 if each.text.endswith(b"\n") else 2)
                text = each.text + (text and gap.encode() + text)
        data = data[: each.start] + text + data[each.start + len(each.text) :]
    return saved.encoded(data.decode(errors="surrogateescape"))


def _sources(configuration: Configuration) -> Iterator[str]:
    """As the modules write or imply them. One that names a registry is alike for both engines."""
    declared: dict[tuple[str, str], str] = {}  # by a module's directory, and its name there
    used = set()
    for file in configuration.files(_WORDS):
        module = os.path.dirname(file.origin.name)
        for terraform in file.blocks("terraform"):
            for block in terraform.blocks("required_providers"):
                declared |= {(module, each.name): _source_of(each) for each in block.attributes()}
        for block in (*file.blocks("resource", labelled=True), *file.blocks("data", labelled=True)):
            if not block.attribute("provider"):
                used.add((module, block.label.partition("_")[0]))
    for module, name in used | declared.keys():
        yield declared.get((module, name)) or f"hashicorp/{name}"


def _source_of(requirement: Attribute) -> str:
    try:
        return as_text(as_table(Scope().value(requirement)).optional("source") or "").lower()
    except UnknownValueError:  # or only a version, as before Terraform 0.13
        return ""
