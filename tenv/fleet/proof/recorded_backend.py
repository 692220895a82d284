"""Repeating in the copy what a root's last `init` was given with -backend-config."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterator

from tenv import files, messages
from tenv.errors import TenvError
from tenv.project.state import backend
from tenv.resolve.root import Root
from tenv.tools import OPENTOFU

DATA = ".terraform"
_SETTINGS = f"{DATA}/recorded-backend.json"


def attempts(root: Root, copy: str, *, evaluates: bool) -> Iterator[list[str]]:
    """The arguments of each `init` that is worth trying, with the copy made ready for it.

    With `evaluates`, the engine takes the strings of a file of settings for templates.
    """
    data = os.path.join(copy, DATA)
    if record := backend.record(root.world, root.directory):
        os.makedirs(data, exist_ok=True)
        files.replace(os.path.join(data, backend.STATE_FILE), record, durable=False)
        yield []
        # Another version or engine may take that record for a changed backend.
        if given := _given(root, record):
            text = json.dumps(given, indent=1)  # an error quotes one line, and so no other's secret
            if evaluates:
                text = text.replace("${", "$${").replace("%{", "%%{")
            files.replace(os.path.join(copy, _SETTINGS), text.encode(), durable=False)
            yield ["-reconfigure", f"-backend-config={_SETTINGS}"]
        shutil.rmtree(data)
    yield []


def _given(root: Root, record: bytes) -> dict[str, object]:
    """What the record has beyond the backend's block."""
    try:
        members = json.loads(record)["backend"]
        recorded = {name: value for name, value in members["config"].items() if value is not None}
        block = root.states.configured(OPENTOFU)
    except (TenvError, ValueError, RecursionError, LookupError, TypeError, AttributeError):
        return {}
    if block is None or block.kind != members.get("type") or block.kind == "cloud":
        return {}
    record_path = backend.record_path(root.world, root.directory)
    if os.path.getmtime(block.origin.name) < os.path.getmtime(record_path):
        return recorded
    # The block may have been edited since, so where the two differ it is the block that counts.
    written = {name: _written(block, name) for name in recorded}
    if names := [n for n in backend.PLACES if written.get(n) not in (None, recorded.get(n))]:
        messages.warn(
            f"the last `init` had another {names[0]} than {block.origin}, which is planned; "
            "if that is not the root's state, give [plan] init_args"
        )
    return {name: value for name, value in recorded.items() if written[name] is None}


def _written(block: backend.Backend, name: str) -> object:
    try:
        return block.setting(name)
    except TenvError:
        return "an expression"
