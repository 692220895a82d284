"""Whatever a team does, no entry moves and no state changes unless somebody chose that."""

import os
import random
import shutil
from dataclasses import dataclass

import pytest
from support import backends, teams
from support.states import backend, state
from support.teams import entries, marks

from tenv.cli.handover import glance
from tenv.resolve.ask import ask
from tenv.resolve.context import Context
from tenv.resolve.question import Question
from tenv.version import Version
from tenv.world import World

STEPS = 25
RELEASES = {"terraform": teams.RELEASES, "tofu": ("1.6.2", "1.9.0", "1.9.1", "1.10.6")}


@dataclass(eq=False)
class Root:
    """A binary is an engine and a version."""

    path: str
    body: str
    floor: int  # the lowest minor that it allows
    is_remote: bool
    writer: tuple | None  # of its state, in truth
    entry: tuple | None = None  # what it must be locked to, once that is known
    is_sure: bool = False  # the entry was chosen, or seen to run
    may_change: bool = False  # somebody chose the entry, whatever wrote the state
    is_pinned: bool = False
    is_renamed: bool = False  # since the last `lock`
    is_untraceable: bool = False  # no commit has it under the name that the lock has
    may_be_another: bool = False  # `lock` was not sure of a rename

    def fits(self, binary):
        return minor(binary)[1] >= self.floor


def minor(binary):
    return binary[0], Version.release(binary[1]).numbers[1]


def newest(engine, number):
    return engine, [v for v in RELEASES[engine] if minor((engine, v))[1] == number][-1]


class Team:
    def __init__(self, box, server, seed):
        self.box, self.server, self.random = box, server, random.Random(seed)
        self.roots, self.names, self.log = [], (f"r{n}" for n in range(1000)), []
        self.busy = set()  # what the other branch has touched, so that only the lock can conflict
        self.touched = set()
        box.write({".gitignore": "*.tfstate*\n"})
        for _ in range(4):
            self.add()
        box.commit()
        self.lock()
        box.commit()

    def new_path(self):
        return f"{self.random.choice(['dev', 'prod'])}/{next(self.names)}"

    def any_root(self, condition=lambda _: True):
        free = [root for root in self.roots if root not in self.busy and condition(root)]
        if free:
            self.touched.add(root := self.random.choice(free))
            yield root

    def locked_root(self):
        self.lock()
        return self.any_root(lambda root: not root.is_pinned)

    def any_binary(self, root, engine):
        return self.random.choice([b for v in RELEASES[engine] if root.fits(b := (engine, v))])

    def write(self, root):
        text = teams.root(root.body, f">= 1.{root.floor}")
        if root.is_remote:
            text += backend("http", address=f"{self.server.url}/{root.body}")
        self.box.write({f"{root.path}/main.tf": text})

    def write_state(self, root):
        text = state(root.writer[1], root.writer[0])
        if root.is_remote:
            self.server.files[f"/{root.body}"] = text
        else:
            self.box.write({f"{root.path}/terraform.tfstate": text})

    def add(self):
        path, choice = self.new_path(), self.random.choice
        root = Root(path, path.replace("/", "_"), choice([5, 5, 6, 9]), choice([0, 1, 1, 1]), None)
        self.roots.append(root)
        self.write(root)
        if engine := choice([None, "tofu", "terraform", "terraform", "terraform"]):
            root.writer = self.any_binary(root, engine)
            self.write_state(root)

    def delete(self):
        for root in self.any_root(lambda _: len(self.roots) > len(self.busy) + 2):
            shutil.rmtree(self.box.project / root.path)
            self.roots.remove(root)

    def rename(self):
        for root in self.any_root():
            path = self.new_path()
            if root.entry and not root.is_renamed:
                root.is_untraceable = not self.box.git("ls-tree", "HEAD", root.path)
            (self.box.project / path).parent.mkdir(exist_ok=True)
            (self.box.project / root.path).rename(self.box.project / path)
            root.path, root.is_renamed = path, True
            if self.random.random() < 0.5:
                self.box.git("add", "-A")

    def tighten(self):
        """To do so is to choose the smallest step, but only from an entry that is no guess."""
        for root in self.any_root(lambda root: root.entry and not root.is_pinned):
            root.floor = self.random.choice([floor for floor in (6, 9) if floor >= root.floor])
            self.write(root)
            if not root.fits(root.entry):
                root.entry, root.may_change = newest(root.entry[0], root.floor), root.is_sure

    def chose(self, root, binary):
        root.entry, root.is_sure, root.may_change = binary, True, True

    def move(self):
        for root in self.locked_root():
            binary = self.any_binary(root, root.entry[0])
            self.tenv("lock", "--only", root.path, "--to", "@".join(binary))
            self.chose(root, binary)

    def confirm(self):
        for root in self.locked_root():
            self.tenv("lock", "--only", root.path, "--confirm")
            self.chose(root, root.entry)

    def pin(self):
        for root in self.locked_root():
            engine, version = binary = self.any_binary(root, root.entry[0])
            name = ".opentofu-version" if engine == "tofu" else ".terraform-version"
            self.box.write({f"{root.path}/{name}": version})
            self.chose(root, binary)
            root.is_pinned = True

    def upgrade(self):
        for root in self.locked_root():
            self.tenv("upgrade", root.path)
            if (latest := (root.entry[0], RELEASES[root.entry[0]][-1])) != root.entry:
                self.chose(root, latest)

    def weekly_bot(self):
        self.lock()
        self.tenv("upgrade", "--patch")
        for root in self.roots:
            root.entry = newest(*minor(root.entry))

    def commit(self):
        self.box.commit()

    def lock_remote(self):
        """Some backends are down meanwhile."""
        self.lock()
        files = self.server.files
        down = {root for root in self.roots if self.random.random() < 0.25}
        self.server.files = files | {f"/{root.body}": lambda _: (403, "") for root in down}
        self.tenv("lock", "--remote")
        self.server.files = files
        for root in self.roots:
            if root.is_remote and root not in down:
                self.observe(root)
                root.is_sure |= root.writer is None and not root.may_be_another
        self.compare()

    def lock(self):
        result = self.box.tenv("lock")
        if "whether" in result.err:  # the team says Terraform, which may be wrong
            self.follow(teams.commands_in(result.err.partition("whether")[2])[1])
            return self.lock()
        if "could be the new name" in result.err:  # the team picks one, which is a choice
            command = teams.commands_in(result.err)[0]
            [root] = (root for root in self.roots if root.path in command)
            self.follow(command)
            self.chose(root, tuple(command[-1].split("@")))
            return self.lock()
        assert result.status == 0, (self.log, result)
        for root in self.roots:
            if not root.is_remote and root not in self.busy:
                self.observe(root)
        return self.compare()

    def follow(self, command):
        result = self.box.tenv(*command)
        assert result.status == 0 or "whether" in result.err, (self.log, result)

    def observe(self, root):
        if root.is_sure or root.writer is None:
            return
        if root.fits(root.writer):
            root.entry, root.is_sure = root.writer, True
        elif root.entry and root.entry[0] != root.writer[0]:
            root.entry = None  # the right engine, at a new guess

    def compare(self):
        locked, marked = entries(self.box), marks(self.box)
        for root in self.roots:
            if root not in self.busy:
                [found] = locked[root.path].items()
                if root.is_untraceable and root.path in marked:
                    root.entry, root.is_sure, root.may_change = None, False, False
                is_new = root.entry is None  # and so may be taken for one that was deleted
                root.entry, root.is_untraceable = root.entry or found, False
                assert found == root.entry, (self.log, root)
                if (root.is_renamed or is_new) and "disputed" in marked.get(root.path, ()):
                    root.is_sure, root.may_change, root.may_be_another = False, False, True
                root.is_renamed = False
                assert (root.path in marked) is not root.is_sure, (self.log, root)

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
            self.act(self.add, self.delete, self.rename, self.tighten, self.move, self.confirm)
        self.lock()
        self.box.commit()
        return set(self.touched)

    def tenv(self, *command):
        result = self.box.tenv(*command)
        assert result.status == 0, (self.log, result)

    def act(self, *actions):
        action = self.random.choice(actions)
        self.log.append(action.__name__)
        action()

    def answer(self, root):
        context, place = Context(World(self.box.env, ["apply"])), self.box.project / root.path
        return ask(Question(context, None, str(place), has_command=True, glance=glance))

    def apply(self, root):
        """Returns the refusal, if any."""
        answer = self.answer(root)
        if answer.refusal:
            return str(answer.refusal)
        binary = (answer.tool.name, str(answer.choice.version))
        if root.writer and minor(binary) != minor(root.writer):
            assert root.may_change and binary == root.entry, (self.log, root, binary)
        root.writer = binary
        self.write_state(root)
        return ""

    def apply_some(self):
        """Every state is tried after every step, locked or not. Some roots get their first."""
        for root in self.roots:
            if root.writer or self.random.random() < 0.2:
                self.apply(root)

    def follow_a_refusal(self):
        self.lock()
        for root in self.any_root(lambda root: not root.is_sure and root.writer):
            if refusal := self.apply(root):
                command = self.random.choice(refusal.split("`")[3::2])
                self.tenv(*command.replace(" .", f" {root.path}").partition("tenv ")[2].split())
                self.chose(root, root.entry if "--confirm" in command else root.writer)
                assert not self.apply(root), (self.log, command)


@pytest.mark.parametrize("seed", range(int(os.environ.get("TENV_TEST_ROUNDS", "2"))))
def test_nothing_changes_unasked(box, site, seed):
    for engine, versions in RELEASES.items():
        site.publish_all(engine, *versions)
        box.put(engine, *versions)
    with backends.Server() as server:
        team = Team(box, server, seed)
        edits = (team.add, team.add, team.delete, team.rename, team.rename, team.tighten)
        choices = (team.move, team.confirm, team.pin, team.upgrade, team.follow_a_refusal)
        chores = (team.commit, team.lock, team.lock_remote, team.weekly_bot, team.merge)
        for _ in range(STEPS):
            team.act(*edits, *edits, *choices, *chores)
            team.apply_some()
        team.lock()
    box.tenv("check", "--locked").ok()
