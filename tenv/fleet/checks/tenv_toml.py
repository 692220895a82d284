"""Faults in a `tenv.toml` that would leave a guard switched off without a word."""

from __future__ import annotations

import difflib
from collections.abc import Iterator

from packaging.specifiers import SpecifierSet

from tenv.formats.text import Origin
from tenv.project import config
from tenv.project.config import Config

# The last release that ignores the guards below, and a bound that keeps it out.
_TOO_OLD = "0.1.0"
_NEW_ENOUGH = ">= 0.2"


def misspelled_keys(settings: Config) -> Iterator[tuple[Origin, str]]:
    for key, origin in settings.unknown_keys:
        for meant in difflib.get_close_matches(key.lower(), config.KEYS, n=1, cutoff=0.8):
            yield origin, f"the key '{key}' is ignored; did you mean '{meant}'?"
    if settings.plan and isinstance(table := settings.plan[0], dict):
        for key in filter(table.__contains__, config.KEYS):
            yield settings.plan[1], f"the key '{key}' is ignored; move it above [plan]"


def advice(own: Config, in_force: Config) -> str:
    """Where a file has a guard that nothing stops an older tenv from ignoring."""
    guards = [("[allow]", rule.origin) for _, rule in own.allow]
    if own.min_release_age:
        guards.append(("min_release_age", own.min_release_age[1]))
    if own.state_guard and own.state_guard[0]:
        guards.append(("state_guard", own.state_guard[1]))
    if own.companions:
        guards.append(("companions, and drop them from the lock", own.companions[1]))
    required = in_force.requires_tenv[0] if in_force.requires_tenv else ""
    if not guards or _TOO_OLD not in SpecifierSet(required):
        return ""
    name, origin = guards[0]
    return (
        f"{origin}: an older tenv would ignore {name}; "
        f'put `requires_tenv = "{_NEW_ENOUGH}"` at the top of that file'
    )
