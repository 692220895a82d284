"""All that a user sees in one day. A line on stderr is in the snapshot only if they need it."""

import re
import shlex
from pathlib import Path

import pytest
from support import backends
from support.binaries import TITLES, posix_only
from support.box import TENV, requires
from support.states import backend, state

SNAPSHOT = Path(__file__).with_name("working_day.txt")
RELEASES = {"terraform": ("1.5.7", "1.9.7", "1.9.8"), "tofu": ("1.8.3", "1.9.1")}

_COMMAND = re.compile(r"^(\S*) ?\$ (.*)\n(?:(?!#|\S* ?\$ ).+\n)*", re.MULTILINE)


def engine(tool, version):
    """It says who ran what. Its `apply` writes a local state, where there is no backend."""
    return (
        f'#!/bin/sh\necho "{TITLES[tool]} v{version}: $*"\n'
        'if [ "$1" = apply ] && ! grep -q backend main.tf; then\n'
        f"printf %s {shlex.quote(state(version, tool))} >terraform.tfstate\nfi\n"
    ).encode()


@pytest.fixture
def laptop(box, site):
    """The team's repository is at ~/origin. A colleague's branch has upgraded `dns`."""
    for tool, versions in RELEASES.items():
        for version in versions:
            site.publish(tool, version, engine(tool, version))
    box.put_on_path("tenv", TENV)
    box.write({".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"}, box.home)
    with backends.Server() as server:
        server.files["/dns"] = state("1.5.7", "terraform")
        server.files["/network"] = state("1.9.7", "terraform")
        box.project = box.home / "origin"
        box.write({"tenv.toml": '[allow]\nterraform = ">= 1.5"\n', ".gitignore": "*.tfstate*\n"})
        for name in ("dns", "network"):
            remote = backend("http", address=f"{server.url}/{name}")
            box.write({f"{name}/main.tf": requires(">= 1.5") + remote})
        box.write({"apps/tenv.toml": 'engine = "tofu"\n', "apps/web/main.tf": requires(">= 1.8")})
        box.commit()
        box.tenv("lock", "--remote", "--to", "tofu@1.8.3").ok()
        box.commit()
        box.git("switch", "-qc", "colleague")
        box.tenv("upgrade", "dns", "--to", "1.9.8").ok()
        box.commit()
        box.git("switch", "-q", "main")
        box.project = box.home / "infra"
        yield box


@posix_only
def test_a_working_day(laptop):
    def run(match):
        directory = (laptop.home / match[1]).resolve()
        result = laptop.run("sh", "-c", match[2], cwd=directory, env={"PWD": directory})
        lines = [match[0].partition("\n")[0]]
        lines += [f"  {line}".rstrip() or "  ." for line in result.out.splitlines()]
        said = result.err.splitlines()
        if all(line.startswith("tenv: installed ") for line in said):  # the downloads run at once
            said.sort()
        lines += [f"! {line}" for line in said]
        lines += [f"[{result.status}]"] if result.status else []
        return "\n".join(lines).replace("<project>", "~/infra") + "\n"

    expected = SNAPSHOT.read_text()
    found = _COMMAND.sub(run, expected)
    (laptop.top / SNAPSHOT.name).write_text(found)
    assert found == expected, f"if that is better, copy {laptop.top / SNAPSHOT.name} over it"
