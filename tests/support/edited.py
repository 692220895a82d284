"""For tests of the commands that edit a project."""

import re

from support.box import TENV


def snapshot(box):
    return {path: path.read_bytes() for path in box.project.rglob("*") if path.is_file()}


def follow_advice(box, result, **options):
    """Run the first command that a message advises, as it is printed."""
    command = re.search(r"run `(.*?)`", result.err)[1].replace("<project>", str(box.project))
    path = {"PATH": f"{TENV.parent}:{box.env['PATH']}"}
    return box.run("sh", "-c", command, env=path, **options).ok()
