"""The few questions that tenv asks git."""

import io
import os
from collections.abc import Collection

from tenv.errors import TenvError
from tenv.resolve.inputs import git_program

INDEX = ""  # in place of a revision


def run(directory: str, *arguments: str, stdin: bytes = b"", offline: bool = False) -> bytes:
    """With `offline`, a partial clone does not fetch what it lacks."""
    settings = ("-c", "protocol.allow=never") if offline else ()
    result = git_program.run(directory, *settings, *arguments, stdin=stdin)
    if result.returncode:
        why = os.fsdecode(result.stderr).strip().partition("\n")[0] or "it gave no reason"
        raise TenvError(f"`git {arguments[0]}` failed in {directory} ({why})", "fix that first")
    return result.stdout


def paths(directory: str, *arguments: str, offline: bool = False) -> list[str]:
    """The absolute paths that a command lists, with `-z`, relative to `directory`."""
    prefix = os.path.join(directory, "")
    listed = (
        os.fsdecode(run(directory, *arguments, offline=offline)).replace("/", os.sep).split("\0")
    )
    return [prefix + name for name in listed if name]


def answer(directory: str, *arguments: str, stdin: bytes = b"", offline: bool = False) -> bytes:
    """Empty where git is missing, or has no such repository, commit or file."""
    try:
        return run(directory, *arguments, stdin=stdin, offline=offline)
    except TenvError:
        return b""


def files_in(directory: str, revision: str) -> dict[str, str]:
    """The id of each file below the directory, in a commit or in the index, by its path."""
    listing = ("ls-tree", "-r", "-z", revision) if revision else ("ls-files", "--stage", "-z")
    found = {}
    for row in filter(None, os.fsdecode(answer(directory, *listing)).split("\0")):
        fields, _, path = row.partition("\t")
        found[path] = fields.split()[2 if revision else 1]
    return found


def contents(directory: str, ids: Collection[str], *, offline: bool = False) -> dict[str, bytes]:
    """The files with those ids, as far as the clone has them."""
    wanted = "\n".join(ids).encode()
    stream = io.BytesIO(answer(directory, "cat-file", "--batch", stdin=wanted, offline=offline))
    found = {}
    while header := stream.readline().split():
        if header[-1].isdigit():
            found[header[0].decode()] = stream.read(int(header[-1]))
            stream.readline()
    return found


def before_last_change(directory: str, names: list[str]) -> list[str]:
    """The parents of the newest commit that changed anything at one of the paths."""
    asking = ("--literal-pathspecs", "rev-list", "-1", "--parents", "--full-history", "--no-merges")
    return answer(directory, *asking, "HEAD", "--", *names).decode().split()[1:]


def commit(directory: str, name: str) -> str:
    try:
        found = run(directory, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except TenvError:
        raise TenvError(
            f"git knows no commit '{name}' in {directory}",
            "check the name, and in CI fetch enough history",
        ) from None
    return found.decode().strip()


def fork_point(directory: str, first: str, second: str) -> str:
    """Where two commits parted; the first itself where a shallow clone cannot tell."""
    try:
        return run(directory, "merge-base", first, second).decode().strip()
    except TenvError:
        return first
