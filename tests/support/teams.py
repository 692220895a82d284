"""A repository that a team has locked, with newer releases to be moved to by mistake."""

import re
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


def follow(box, refusal, index, *flags, cwd="."):
    """Runs one of the commands that it advises. One that starts with `cd` needs no `cwd`."""
    place, words = re.findall(r"`(?:cd (.+?) && )?tenv (.+?)`", refusal.err)[index]
    place = place.strip("'\"").replace("<project>", str(box.project))
    return box.tenv(*words.split(), *flags, cwd=place or cwd).ok()


def commands_in(text):
    """The `tenv` commands that a message advises, each as its arguments."""
    quoted = " ".join(text.split()).split("`")[1::2]
    return [command.split()[1:] for command in quoted if command.startswith("tenv ")]
