"""A repository that a team has locked, with newer releases to be moved to by mistake."""

import tomllib

from support.box import requires

RELEASES = ("1.5.7", "1.6.2", "1.6.6", "1.9.8", "1.15.5")


def root(name, constraint=">= 1.5"):
    """Files that differ from every other root's."""
    outputs = "".join(f'output "{name}_{number}" {{ value = 1 }}\n' for number in range(3))
    return requires(constraint) + outputs


def entries(box):
    return tomllib.loads(box.read("tenv.lock"))["roots"]


def marks(box):
    return tomllib.loads(box.read("tenv.lock")).get("unconfirmed", {})


def locked_versions(box):
    return {name: tools.get("terraform") for name, tools in entries(box).items()}


def commands_in(text):
    """The `tenv` commands that a message advises, each as its arguments."""
    quoted = " ".join(text.split()).split("`")[1::2]
    return [command.split()[1:] for command in quoted if command.startswith("tenv ")]
