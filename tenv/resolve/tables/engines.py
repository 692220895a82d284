"""Which engine runs, OpenTofu or Terraform. The table is at the end."""

from __future__ import annotations

import os

from tenv.caching import remembered
from tenv.formats.text import Origin
from tenv.project import tree
from tenv.resolve import declarations
from tenv.resolve.declarations import EngineChoice, NoEvidenceError, UndecidedEngineError, only
from tenv.resolve.reasons import CHOSEN, GUESSED, OBSERVED, Declared, Inferred
from tenv.resolve.tables.table import BOTH, LOCK, SHIMS, Row, Table
from tenv.tools import ENGINES, OPENTOFU, Tool, engine_of_program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    from tenv.project.state.writers import Reading
    from tenv.resolve.root import Root

    class Clues(Protocol):
        """What only `lock` reads or is told."""

        def state(self, root: Root) -> Reading | None: ...
        def old_entries(self, root: Root) -> EngineChoice | None: ...
        def pin_of_incomplete_unit(self, root: Root) -> EngineChoice | None: ...
        def project(self, root: Root) -> EngineChoice | None: ...
        def applying_job(self, root: Root) -> EngineChoice | None: ...
        def named_with_only(self, root: Root) -> EngineChoice | None: ...
        def deploying_job(self, root: Root) -> EngineChoice | None: ...
        def other_job(self, root: Root) -> EngineChoice | None: ...
        def constraint(self, root: Root) -> EngineChoice | None: ...
        def named(self, root: Root) -> EngineChoice | None: ...
        def other_roots(self, root: Root) -> EngineChoice | None: ...


class Case:
    """One root, as the rows see it."""

    def __init__(
        self,
        root: Root,
        clues: Clues | None = None,
        *,
        strict: bool = True,
        with_lock: bool = True,
        is_in_doubt: bool = False,
    ) -> None:
        self.root = root
        self.clues = clues  # only `lock` has any
        self.strict = strict  # as in `unit_binary`
        self.with_lock = with_lock
        self.is_in_doubt = is_in_doubt  # its files contradict each other, or cannot be evaluated

    def uses(self, row: Row[Case, EngineChoice]) -> bool:
        if self.is_in_doubt:  # the shims stop there, but `lock` can still see what really runs
            return row.used_by == LOCK or row.find is _state
        return row.used_by != (SHIMS if self.clues else LOCK)


def decide(root: Root) -> EngineChoice:
    """For a call that does not name its engine."""
    try:
        if choice := TABLE.answer(Case(root)):
            return choice
    except UndecidedEngineError as error:
        raise UndecidedEngineError(error.problem, error.next_step or _way_on(root)) from None
    problem = f"nothing says whether {root.directory} uses OpenTofu or Terraform"
    if both := declarations.nearest(root):
        first, second = (each.reason.origin for each in both)
        problem = f"{first} pins OpenTofu and {second} pins Terraform"
    raise NoEvidenceError(problem, _way_on(root))


def _way_on(root: Root) -> str:
    """An `engine` key would also reach the roots below, which may have the other engine."""
    from tenv.resolve import advice
    from tenv.resolve.inputs import configured

    if not any(advice.roots_below(root)):
        commands = (f"`{advice.cd(root)}tenv engine {each.name} -w`" for each in ENGINES)
        return f"run {' or '.join(commands)} to declare it"
    if configured.has_configuration(root.world, root.directory):
        return "run `tenv lock`, or name the engine with TENV_ENGINE"
    return "run this in one of the roots below, or name the engine with TENV_ENGINE"


@remembered
def declared(root: Root) -> EngineChoice | None:
    """A declared engine shuts the other out."""
    return _DECLARING.answer(Case(root, strict=False))


def declared_outside_lock(root: Root, *, strict: bool = False) -> EngineChoice | None:
    return _DECLARING.answer(Case(root, strict=strict, with_lock=False))


def ruling_out(root: Root, tool: Tool) -> EngineChoice | None:
    """The declaration of the other engine, for which the guard refuses this one."""
    choice = declared(root) if tool.is_engine else None
    return choice if choice and choice.engine is not tool else None


def _variable_or_flag(case: Case) -> EngineChoice | None:
    if choice := declarations.from_variable(case.root.world):
        return choice
    own = declarations.own_tf_path(case.root.world)
    if own and (engine := engine_of_program(own[0])):
        return EngineChoice(engine, Declared(Origin(own[1])))
    return None


def _terraform_binary(case: Case) -> EngineChoice | None:
    binary = declarations.unit_binary(case.root, strict=case.strict)
    if binary and (engine := engine_of_program(binary[0])):
        return EngineChoice(engine, Declared(binary[1]))
    return None


def _entry_from_0_1(case: Case) -> EngineChoice | None:
    root = case.root
    if not (case.with_lock and root.context.personal and declarations.turning_the_entry(root)):
        return None
    from tenv.resolve.tables import locks_from_0_1

    return _entry(case) if locks_from_0_1.overlooked_engine(root) else None


def _key_or_pin(case: Case) -> EngineChoice | None:
    return only(declarations.nearest(case.root))


def _entry(case: Case) -> EngineChoice | None:
    return only(declarations.locked(case.root)) if case.with_lock else None


def _rest_of_the_lock(case: Case) -> EngineChoice | None:
    root = case.root
    if (
        not (case.with_lock and root.context.personal)
        or declarations.locked(root)
        or declarations.nearest(root)
    ):
        return None
    choice = declarations.only_locked_engine(root)
    if choice and choice.engine is not OPENTOFU:
        from tenv.project import modules

        if modules.without_twins(root.world, root.directory):  # Terraform would not see these
            return None
    return choice


def _plan(case: Case) -> EngineChoice | None:
    maker = case.root.states.plan_maker
    if maker and maker.engine:
        return EngineChoice(maker.engine, Inferred(maker.origin, f"the plan {maker.origin}"))
    return None


def _files_of_opentofu(case: Case) -> EngineChoice | None:
    from tenv.resolve.inputs import engine_signs

    root = case.root
    signs = engine_signs.of_opentofu(root.world, root.module_directories)
    return _unanimous(root, signs) if signs else None


def _provider_lock(case: Case) -> EngineChoice | None:
    return _unanimous(case.root, [])


def _unanimous(root: Root, signs: list[tuple[Tool, Origin, str]]) -> EngineChoice | None:
    """The first of the signs and the provider lock's registries, which must all agree."""
    from tenv.resolve.inputs import engine_signs

    signs = signs + engine_signs.of_providers(root.world, root.directory)
    found = [EngineChoice(engine, Inferred(origin, text)) for engine, origin, text in signs]
    for other in found:
        if not other.agrees_with(found[0]):
            raise UndecidedEngineError(
                f"{found[0].engine} is {found[0].reason}, but {other.engine} is {other.reason}"
            )
    return next(iter(found), None)


def _state(case: Case) -> EngineChoice | None:
    root = case.root
    reading = case.clues.state(root) if case.clues else _local_state(root)
    if reading and reading.engine:
        origin = reading.writer.origin if reading.writer else None
        evidence = f"the state {origin}" if origin else "its encrypted state"
        return EngineChoice(reading.engine, Inferred(origin, evidence, "its state"))
    return None


def _local_state(root: Root) -> Reading | None:
    """What sees only the project passes over state, but must not follow a stray `init` for that."""
    if root.context.personal:
        return root.states.local(OPENTOFU)
    if not root.world.is_file(os.path.join(root.directory, tree.PROVIDER_LOCK)):
        return None
    reading = root.states.on_this_machine(OPENTOFU)
    return None if reading and reading.writer and reading.writer.is_by_number else reading


def _version_variable(case: Case) -> EngineChoice | None:
    named = [engine for engine in ENGINES if case.root.world.variable(engine.variable).strip()]
    reasons = (Inferred(Origin(each.variable), f"{each.variable} being set") for each in named)
    return only(list(map(EngineChoice, named, reasons)))


def _default(case: Case) -> EngineChoice | None:
    return declarations.default_engine(case.root.context)


def _only_one_installed(case: Case) -> EngineChoice | None:
    from tenv.resolve.inputs.system import find_on_path

    store, world = case.root.context.store, case.root.world
    reason = Inferred(None, "its being the only engine on this machine")
    present = [each for each in ENGINES if store.versions(each) or find_on_path(world, each.name)]
    return only([EngineChoice(engine, reason) for engine in present])


def _clue(
    finder: Callable[[Clues], Callable[[Root], EngineChoice | None]],
) -> Callable[[Case], EngineChoice | None]:
    return lambda case: finder(case.clues)(case.root) if case.clues else None


# fmt: off
_DECLARING = Table(
    Row("`TENV_ENGINE`, or your own `--tf-path` under Terragrunt",
        CHOSEN, SHIMS, _variable_or_flag),
    Row("A Terragrunt unit's `terraform_binary`",
        CHOSEN, BOTH, _terraform_binary),
    Row("An entry that tenv 0.1 locked, against a pin that it did not read",
        CHOSEN, SHIMS, _entry_from_0_1),
    Row("The nearest `engine` key in a `tenv.toml`, or the nearest pin for an engine",
        CHOSEN, BOTH, _key_or_pin),
    Row("The root's entry in the lock",
        CHOSEN, BOTH, _entry),
    Row("With no entry, the lock's only engine",
        GUESSED, SHIMS, _rest_of_the_lock),
)
TABLE = Table(
    *_DECLARING.rows,
    Row("The maker of a saved plan",
        OBSERVED, SHIMS, _plan),
    Row("A `language` block, or a `.tofu` file with no `.tf` twin",
        OBSERVED, BOTH, _files_of_opentofu),
    Row("The entries that a renamed root may have had",
        CHOSEN, LOCK, _clue(lambda clues: clues.old_entries)),
    Row("The state's writer",
        OBSERVED, BOTH, _state),
    Row("The nearest pin, for a unit whose include is missing",
        GUESSED, LOCK, _clue(lambda clues: clues.pin_of_incomplete_unit)),
    Row("What Atlantis, Atmos, Digger or Terrateam is told to run for the root",
        OBSERVED, LOCK, _clue(lambda clues: clues.project)),
    Row("A CI job that applies the root",
        OBSERVED, LOCK, _clue(lambda clues: clues.applying_job)),
    Row("`--to`, for a root that `--only` names, unless a CI job or a constraint disagrees",
        CHOSEN, LOCK, _clue(lambda clues: clues.named_with_only)),
    Row("A CI job that may apply the root",
        GUESSED, LOCK, _clue(lambda clues: clues.deploying_job)),
    Row("The registry in `.terraform.lock.hcl`",
        GUESSED, BOTH, _provider_lock),
    Row("Any other CI job",
        GUESSED, LOCK, _clue(lambda clues: clues.other_job)),
    Row("A `required_version` that no release of OpenTofu fits",
        OBSERVED, LOCK, _clue(lambda clues: clues.constraint)),
    Row("`--to`, for any other root",
        CHOSEN, LOCK, _clue(lambda clues: clues.named)),
    Row("The lock's only engine, the root's neighbours, or any other file",
        GUESSED, LOCK, _clue(lambda clues: clues.other_roots)),
    Row("The engine whose version variable is set, if only one is",
        GUESSED, SHIMS, _version_variable),
    Row("Your default engine",
        GUESSED, SHIMS, _default),
    Row("The only engine on this machine, in the store or on PATH",
        GUESSED, SHIMS, _only_one_installed),
)
# fmt: on
