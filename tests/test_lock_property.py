"""Whatever a team does, a root's version changes only where somebody chose that."""

import os
import random
import shutil
from dataclasses import dataclass

import pytest
from support import teams
from support.teams import commands_in, locked_versions

from tenv.resolve.ask import ask
from tenv.resolve.context import Context
from tenv.resolve.question import Question
from tenv.version import Version
from tenv.world import World

STEPS = 14


@dataclass(eq=False)
class Root:
    path: str
    body: str
    floor: int = 5  # the lowest minor that it allows
    version: str | None = None  # what it must run, once it has been locked
    entry_fits: bool = True


def minor(version):
    return Version.release(version).numbers[1]


class Team:
    def __init__(self, box, seed):
        self.box, self.random = box, random.Random(seed)
        self.roots, self.names, self.log = [], (f"r{n}" for n in range(1000)), []
        self.busy = set()  # what the other branch has touched, so that only the lock can conflict
        self.touched = set()
        for _ in range(4):
            self.add(floors=[5])
        box.commit()
        box.tenv("lock", "--to", "terraform@1.5.7").ok()
        self.learn()
        box.commit()

    def new_path(self):
        return f"{self.random.choice(['dev', 'prod'])}/{next(self.names)}"

    def any_root(self):
        root = self.random.choice([r for r in self.roots if r not in self.busy])
        self.touched.add(root)
        return root

    def write(self, root):
        self.box.write({f"{root.path}/main.tf": teams.root(root.body, f">= 1.{root.floor}")})

    def add(self, floors=(5, 5, 6, 9)):
        path = self.new_path()
        self.roots.append(Root(path, path.replace("/", "_"), self.random.choice(floors)))
        self.write(self.roots[-1])

    def delete(self):
        if len(self.roots) > len(self.busy) + 2:
            root = self.any_root()
            shutil.rmtree(self.box.project / root.path)
            self.roots.remove(root)

    def rename(self):
        root, path = self.any_root(), self.new_path()
        (self.box.project / path).parent.mkdir(exist_ok=True)
        (self.box.project / root.path).rename(self.box.project / path)
        root.path = path
        if self.random.random() < 0.5:
            self.box.git("add", "-A")

    def tighten(self):
        root = self.any_root()
        root.floor = self.random.choice([floor for floor in (6, 9) if floor >= root.floor])
        self.write(root)
        if root.version and minor(root.version) < root.floor:
            root.version = {6: "1.6.6", 9: "1.9.8"}[root.floor]
            root.entry_fits = False

    def move(self):
        root = self.any_root()
        version = self.random.choice([v for v in teams.RELEASES if minor(v) >= root.floor])
        self.follow("lock", "--only", root.path, "--to", f"terraform@{version}")
        root.version = version

    def install(self):
        self.box.put("terraform", self.random.choice(teams.RELEASES))

    def commit(self):
        self.box.commit()

    def lock(self):
        self.follow("lock")
        self.learn()

    def merge(self):
        """Both sides work from one commit, on different roots."""
        box, branch = self.box, next(self.names)
        self.lock()
        box.commit()
        before = set(self.roots)
        box.git("checkout", "-q", "-b", branch)
        theirs = self.work_on_a_branch()
        box.git("checkout", "-q", "main")
        self.busy = theirs | (set(self.roots) - before)
        self.work_on_a_branch()
        self.busy = set()
        identity = ("-c", "user.name=T", "-c", "user.email=t@example.invalid")
        box.run("git", *identity, "-c", "merge.directoryRenames=false", "merge", branch)
        assert box.git("diff", "--name-only", "--diff-filter=U") in ("", "tenv.lock\n")
        self.lock()
        box.commit()

    def work_on_a_branch(self):
        self.touched = set()
        for _ in range(2):
            if any(root not in self.busy for root in self.roots):
                self.act(self.add, self.delete, self.rename, self.tighten, self.move)
        self.lock()
        self.box.commit()
        return set(self.touched)

    def follow(self, *command):
        """Run it, and then the next step that it prints for roots whose version it guessed."""
        result = self.box.tenv(*command)
        for advice in commands_in(result.err):
            if "terraform@VERSION" in advice:
                version = self.random.choice(teams.RELEASES[-2:])
                self.box.tenv(*[word.replace("VERSION", version) for word in advice]).ok()
        assert result.status == 0, (self.log, result)

    def learn(self):
        locked = locked_versions(self.box)
        for root in self.roots:
            if root not in self.busy:
                root.version = root.version or locked[root.path]
                root.entry_fits = True
                assert locked[root.path] == root.version, (self.log, root)

    def act(self, *actions):
        action = self.random.choice(actions)
        self.log.append(action.__name__)
        action()

    def check_what_would_apply(self):
        context = Context(World(self.box.env, ["apply"]))
        for root in self.roots:
            answer = ask(Question(context, None, str(self.box.project / root.path), None, True))
            would_run = answer.refusal is None or answer.is_only_missing
            if root.version and root.entry_fits and would_run:
                demand = answer.choice.demand
                assert (demand.tool.name, demand.wanted) == ("terraform", root.version), self.log


@pytest.mark.parametrize("seed", range(int(os.environ.get("TENV_TEST_ROUNDS", "1"))))
def test_no_version_changes_unasked(box, site, seed):
    site.publish_all("terraform", *teams.RELEASES)
    team = Team(box, seed)
    edits = (team.add, team.delete, team.rename, team.rename, team.tighten, team.move)
    for _ in range(STEPS):
        team.act(*edits, team.install, team.commit, team.lock, team.merge)
        team.check_what_would_apply()
    team.lock()
    box.tenv("check", "--locked").ok()
