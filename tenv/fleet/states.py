"""The states of many roots: who wrote each, beside what would write it next."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass

from tenv.project.state import writers
from tenv.project.state.writers import Reading
from tenv.resolve.ask import ask
from tenv.resolve.context import Context
from tenv.resolve.question import Answer, Question
from tenv.resolve.root import Root

Progress = Callable[[int, int], None]

# These words appear in JSON output.
SAME, UPGRADE, DOWNGRADE, OTHER_ENGINE = "same", "upgrade", "downgrade", "other-engine"

_READS_AT_ONCE = 32


@dataclass(frozen=True)
class RootState:
    directory: str
    reading: Reading
    on_apply: Answer

    @property
    def change(self) -> str | None:
        writer, choice = self.reading.writer, self.on_apply.choice
        if writer is None or choice is None:
            return None
        if not writer.may_be(choice.demand.tool):
            return OTHER_ENGINE
        if choice.version is None:
            return None
        if choice.version == writer.version:
            return SAME
        return UPGRADE if writer.version < choice.version else DOWNGRADE


def compare(
    context: Context, roots: list[str], *, remote: bool, progress: Progress | None = None
) -> list[RootState]:
    readings = read_states(context, roots, remote=remote, progress=progress)
    applying = context.fresh(["apply"])
    return [RootState(root, readings[root], ask(Question(applying, None, root))) for root in roots]


def read_states(
    context: Context, directories: Iterable[str], *, remote: bool, progress: Progress | None = None
) -> dict[str, Reading]:
    """A root's failure is in its reading. Without `remote`, no socket is opened."""
    found = {root: Root(context, root).states.read() for root in directories}
    waiting = [root for root, reading in found.items() if reading.condition == writers.NOT_READ]
    if not (remote and waiting):
        return found
    from tenv.backends.reader import Reader

    report = progress or (lambda done, total: None)
    report(0, len(waiting))
    reader = Reader(context.world)
    pool = ThreadPoolExecutor(_READS_AT_ONCE)
    try:
        # A World is not safe for threads, so each root has its own.
        started = {
            pool.submit(Root(context.fresh([]), root).states.read, reader.read): root
            for root in waiting
        }
        for done, future in enumerate(as_completed(started), 1):
            found[started[future]] = future.result()
            report(done, len(waiting))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return found
