"""The all-or-nothing writer, stopped at each of its steps."""

import hashlib
import itertools
import json
import os
import signal
import sys

import pytest
from support.binaries import posix_only

from tenv import files
from tenv.errors import TenvError
from tenv.fleet.edits import transaction
from tenv.fleet.edits.pending import Edits
from tenv.world import World

OLD = {"a/pin": b"1", "b/gone": b"2", "lock": b"3"}
NEW = {"a/pin": b"one", "b/made": b"two", "lock": b"three"}


def write(top, contents):
    for name, data in contents.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_bytes(data)


def contents(top):
    return {p.relative_to(top).as_posix(): p.read_bytes() for p in top.rglob("*") if p.is_file()}


def staged(top):
    (top / "b/made").unlink(missing_ok=True)
    write(top, OLD)
    edits = Edits(World(), str(top))
    edits.delete(str(top / "b/gone"))
    for name, data in NEW.items():
        edits.write(str(top / name), data)
    return edits


def struck(work, number, point):
    """Whether a child that does the work died of the signal, sent at that line of the writer."""
    lines = itertools.count(1)

    def trace(frame, event, _):
        if frame.f_code.co_filename not in (transaction.__file__, files.__file__):
            return None
        if event == "line" and next(lines) == point:
            os.kill(os.getpid(), number)
        return trace

    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            sys.settrace(trace)
            work()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_signal_at_any_point_leaves_all_old_or_all_new(tmp_path, name):
    seen = []
    for point in itertools.count(1, 11):
        if not struck(staged(tmp_path).apply, getattr(signal, name), point):
            break
        if name == "SIGKILL":
            struck(lambda: transaction.recover(str(tmp_path)), signal.SIGKILL, point % 211)
            transaction.recover(str(tmp_path))
        seen.append(contents(tmp_path))
        assert seen[-1] in (OLD, NEW), point
    assert seen.count(OLD) > seen.count(NEW) > 0


@pytest.mark.parametrize("function", ["create", "move"])
def test_a_failure_at_any_point_leaves_all_old(tmp_path, monkeypatch, function):
    real = getattr(files, function)
    for point in range(7 if function == "create" else 4):
        calls = itertools.count()

        def failing(*arguments, calls=calls, point=point, **options):
            if next(calls) == point:
                raise OSError(28, "no space")
            real(*arguments, **options)

        monkeypatch.setattr(files, function, failing)
        with pytest.raises(OSError, match="no space"):
            staged(tmp_path).apply()
        assert contents(tmp_path) == OLD


@pytest.mark.parametrize("name", [*OLD, "b/made"])
def test_a_file_that_changed_after_it_was_staged_stays(tmp_path, name):
    edits = staged(tmp_path)
    write(tmp_path, {name: b"theirs"})
    with pytest.raises(transaction.ChangedError):
        edits.apply()
    assert contents(tmp_path) == OLD | {name: b"theirs"}


@pytest.mark.parametrize("before", [OLD, {}])
def test_a_file_that_changed_between_reading_and_staging_stays(tmp_path, before):
    write(tmp_path, before)
    world, path = World(), str(tmp_path / "lock")
    world.read(path)
    write(tmp_path, {"lock": b"theirs"})
    with pytest.raises(transaction.ChangedError):
        Edits(world, str(tmp_path)).write(path, b"ours")


@posix_only
def test_links_and_permissions_stay(tmp_path):
    write(tmp_path, {"top/real": b"1", "outside": b"2"})
    top = tmp_path / "top"
    (top / "real").chmod(0o640)
    for name, target in {"link": "real", "far": "../outside", "doomed": "real"}.items():
        (top / name).symlink_to(target)
    edits = Edits(World(), str(top))
    edits.write(str(top / "far"), b"two")
    edits.write(str(top / "link"), b"one")
    edits.delete(str(top / "doomed"))
    edits.apply()
    assert contents(top) == {"real": b"one", "link": b"one", "far": b"two"}
    assert (top / "far").is_symlink() and (top / "real").stat().st_mode & 0o777 == 0o640


@posix_only
@pytest.mark.parametrize("name", ["../out/file", "link/file", ".git/file", "{out}/file", "in/file"])
def test_a_cloned_journal_writes_only_where_a_checkout_could(tmp_path, name):
    top = tmp_path / "top"
    for directory in (tmp_path / "out", top / ".git", top / "in"):
        write(directory, {"file": b"mine", ".tenv-1.old": b"theirs"})
    (top / "link").symlink_to("../out")
    before, digest = contents(tmp_path), hashlib.sha256(b"mine").hexdigest()
    rows = [[name.format(out=tmp_path / "out"), True, digest, 1], ["other", True, digest, 2]]
    write(top, {".tenv-journal": json.dumps(rows).encode()})
    transaction.recover(str(top))
    if name == "in/file":
        before["top/in/file"] = before.pop("top/in/.tenv-1.old")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("text", [b"", b'[["a", tr', b"{}", b"7", b"[[1, 2, 3, 4]]"])
def test_a_damaged_journal_is_cleared(tmp_path, text):
    write(tmp_path, {".tenv-journal": text})
    transaction.recover(str(tmp_path))
    assert contents(tmp_path) == {}


@posix_only
def test_a_cloned_link_in_place_of_the_journal_s_lock_is_not_followed(tmp_path):
    (tmp_path / ".tenv-journal.lock").symlink_to("elsewhere")
    with pytest.raises(TenvError, match="remove it"):
        transaction.recover(str(tmp_path))
    assert not (tmp_path / "elsewhere").exists()
