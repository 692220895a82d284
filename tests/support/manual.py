"""Runs the manual's examples. docs/contributing.md says how to write one."""

import re
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).parents[2]
PAGES = {
    path.relative_to(CHECKOUT).as_posix(): path.read_text("utf-8")
    for path in sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])
}

_PART = re.compile(
    r"^<!-- example: (?P<scene>\w+)(?P<setup>.*?)-->"
    r"|^<!-- tested in (?P<tests>\S+) -->"
    r"|^```(?P<language>\w*)\n(?P<body>.*?)^```",
    re.DOTALL | re.MULTILINE,
)
_COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_FILE_NAME = re.compile(r"# (\S*\.\S+)\n")
_STATUSES = {"# fails": 1, "# refused": 42}


class Step(NamedTuple):
    line: int
    script: str
    shown: str | None = None  # None where the page does not show the output
    status: int = 0


class Example(NamedTuple):
    page: str
    line: int
    scene: str
    steps: list[Step]


def blocks(page, language):
    return [part["body"] for part in _PART.finditer(PAGES[page]) if part["language"] == language]


def examples_in(page):
    """Blocks that no comment accounts for come as an example with no scene."""
    found, steps = [], None
    for part in _PART.finditer(PAGES[page]):
        line = PAGES[page].count("\n", 0, part.start()) + 1
        if part["scene"]:
            steps = [_quiet_step(line, part["setup"])]
            found.append(Example(page, line, part["scene"], steps))
        elif part["tests"]:
            assert (CHECKOUT / part["tests"]).is_file(), f"{page}:{line}"
            steps = []
        elif more := _steps(line + 1, part["language"], part["body"]):
            if steps is None:
                found.append(Example(page, line, "", more))
            else:
                steps += more
    return found


def _steps(line, language, body):
    if language == "console":
        return [
            _shown_step(line + body.count("\n", 0, m.start()), m) for m in _COMMAND.finditer(body)
        ]
    if language == "sh":
        return [_quiet_step(line, body)]
    if name := _FILE_NAME.match(body):
        write = f"mkdir -p $(dirname {name[1]})\ncat >{name[1]} <<'END'\n{body[name.end() :]}END"
        return [_quiet_step(line, write)]
    return []


def _quiet_step(line, script):
    return Step(line, f"set -e\n{script}\nset +e")


def _shown_step(line, match):
    command, shown = match.groups()
    status = next((status for note, status in _STATUSES.items() if command.endswith(note)), 0)
    return Step(line, command, shown, status)


def run(box, example, addresses):
    """In one shell. Yields each step with its status and output.

    `addresses` has the real URL for each one that the manual shows.
    """
    script = "exec 2>&1\n"
    script += "".join(f"{step.script}\nprintf '\\0%s\\0' $?\n" for step in example.steps)
    for shown, real in addresses.items():
        script = script.replace(shown, real)
    output = box.run("sh", "-c", script).out
    for shown, real in addresses.items():
        output = output.replace(real, shown)
    pieces = output.replace("<project>", "~/infra").split("\0")
    for index, step in enumerate(example.steps):
        text, *status = pieces[2 * index : 2 * index + 2]
        yield step, int(status[0]) if status else None, text


def matches(shown, output):
    """A line of `...` stands for any lines, and `…` for any text within a line."""
    pattern = ""
    for line in shown.splitlines(keepends=True):
        pattern += r"(?:.*\n)*" if line == "...\n" else re.escape(line).replace("…", ".*")
    return bool(re.fullmatch(pattern, output))
