"""The fuzz targets for states, saved plans and backend settings."""

import contextlib
import os
import tempfile
import zipfile

from support.states import archive, backend, encrypted, plan, record, state
from tenv.formats.text import Origin
from tenv.project.state import plans, state_format
from tenv.resolve.context import Context
from tenv.resolve.root import Root
from tenv.tools import OPENTOFU
from tenv.version import Version
from tenv.world import World


@contextlib.contextmanager
def _holding(name, data):
    """Unlike other readers these never refuse, so no error is let through."""
    with tempfile.TemporaryDirectory() as directory:
        path = os.path.join(directory, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as stream:
            stream.write(data)
        yield directory


def _states(directory):
    return Root(Context(World({}), os.path.join(directory, "store")), directory).states


def _check(writer):
    """A version becomes part of a path in the store, and of a backup's name."""
    if writer:
        assert Version.release(str(writer.version)) == writer.version
        assert not set("/\\\0").intersection(str(writer.version))


def state_file(data):
    with _holding("terraform.tfstate", data) as directory:
        _check(_states(directory).read().writer)
    long = data.ljust(state_format.CHUNK)
    _check(state_format.read(iter([long, data]), Origin("remote")).writer)


def saved_plan(data):
    # Within an archive too, or nearly every mutation would only break the zip layer.
    for content in (
        data,
        archive(dict.fromkeys(("tfplan", "tfstate", ".terraform.lock.hcl"), data)),
    ):
        with _holding("plan", content) as directory:
            _check(plans.maker_of(World({}), os.path.join(directory, "plan")))


def backend_settings(data):
    for name in (".terraform/terraform.tfstate", ".terraform/environment", "a.tf", "a.tf.json"):
        with _holding(name, data) as directory:
            _states(directory).read()
            _states(directory).local_writer(OPENTOFU)


_STATE = state("1.9.1", "tofu").encode()

TARGETS = {
    state_file: [_STATE, encrypted().encode(), state("0.11.14").encode("utf-16")],
    saved_plan: [
        plan("1.9.1", "tofu"),
        archive({"tfplan": "", "tfstate": _STATE}, zipfile.ZIP_STORED),
        _STATE,
    ],
    backend_settings: [
        record("local", path="a", workspace_dir=None).encode(),
        backend("local", path=["a", {"b": 1}]).encode(),
        b'{"terraform": {"backend": {"local": {"path": "${"a"}"}}}}',
    ],
}
