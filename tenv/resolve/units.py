"""Telling which Terragrunt unit a call belongs to."""

from __future__ import annotations

import os

from tenv.project import tree
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenv.project.terragrunt import Unit

UNIT_FILES = ("terragrunt.hcl.json", "terragrunt.hcl")
CACHE = ".terragrunt-cache"
WORKING_DATA = (".git", ".terraform", CACHE)  # directories that tools fill for themselves

# Our Terragrunt shim tells the shims below it what it saw on its command line.
LAUNCH_VARIABLE = "_TENV_TERRAGRUNT_DIR"
CONFIG_VARIABLE = "_TENV_TERRAGRUNT_CONFIG"
OWN_PATH_VARIABLE = "_TENV_TERRAGRUNT_TF_PATH"

TF_PATH_VARIABLES = ("TG_TF_PATH", "TERRAGRUNT_TFPATH")

_DIGEST_LENGTH = 27  # SHA-1 in base64, unpadded


def launch_directory(world: World) -> str | None:
    """Where our Terragrunt shim, above this call, was told to work."""
    spelled = world.variable(LAUNCH_VARIABLE)
    return tree.place(world, spelled) if spelled else None


def is_under_terragrunt(world: World) -> bool:
    return bool(world.variable(LAUNCH_VARIABLE) or cache_digest(world.working_directory()))


def unit_file(world: World, directory: str) -> str | None:
    names: tuple[str, ...] = UNIT_FILES
    if config := world.variable(CONFIG_VARIABLE):
        is_launch = directory == launch_directory(world)
        names = (config if is_launch else os.path.basename(config), *names)
    paths = (os.path.join(directory, name) for name in names)
    return next((path for path in paths if world.is_file(path)), None)


def unit_in(world: World, directory: str) -> Unit | None:
    path = unit_file(world, directory)
    if path is None:
        return None
    from tenv.project.terragrunt import Unit

    return world.once(Unit, path)


def is_dispatcher(path: str) -> bool:
    parent, name = os.path.split(path)
    return name in ("tf", "tf.exe") and os.path.basename(parent) == "libexec"


def own_tf_path(world: World) -> tuple[str, str] | None:
    """The binary that the user told Terragrunt to run, and how they did."""
    if value := world.variable(OWN_PATH_VARIABLE):
        return value, "Terragrunt's --tf-path"
    for name in TF_PATH_VARIABLES:
        if (value := world.variable(name)) and not is_dispatcher(value):
            return value, name
    return None


def _looks_like_digest(name: str) -> bool:
    return (
        len(name) == _DIGEST_LENGTH
        and name[-1] in "AEIMQUYcgkosw048"
        and name.isascii()
        and name.replace("-", "").replace("_", "").isalnum()
        and not name.islower()
    )


def cache_digest(directory: str) -> str | None:
    """A cache is `<download dir>/<digest of the unit's path>/<digest of its source>/...`."""
    names = directory.split(os.sep)
    for index in range(len(names) - 1, 0, -1):
        if _looks_like_digest(names[index]) and _looks_like_digest(names[index - 1]):
            return names[index - 1]
    return None
