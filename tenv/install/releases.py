"""The remotes of all the tools, for the length of one command."""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Self, TypeVar

from tenv import limits, messages, settings
from tenv.errors import TenvError, VerificationError
from tenv.formats.text import Origin
from tenv.install.checksums import Checksums
from tenv.project.requirements import Requirement
from tenv.remote import assets, listing
from tenv.remote.assets import Platform
from tenv.remote.config import Options, remote_for
from tenv.remote.errors import NotFoundError
from tenv.remote.formats import Listing
from tenv.remote.source import Source
from tenv.request import Request
from tenv.resolve.context import Context
from tenv.resolve.ranges import Range, can_hold
from tenv.tools import Tool
from tenv.version import Version, nearest

T = TypeVar("T")


class NoBuildError(TenvError):
    """The release's verified checksum file names nothing for the platform."""


class DeletedError(NotFoundError):
    """The vendor is known to have deleted the release."""


class NoMatchError(TenvError):
    """No release fits the range, or none that is old enough."""


# What lets a range go on to its next release. A failed check is never among them.
_UNAVAILABLE = (NoBuildError, NotFoundError)


class Releases:
    def __init__(self, context: Context, options: Options | None = None) -> None:
        self.context = context
        self.options = options or Options()
        self._sources: dict[Tool, Source] = {}
        self._listings: dict[Tool, Listing] = {}
        self._dates: dict[tuple[Tool, Version], datetime | None] = {}
        self._told_of_age: set[tuple[Tool, Version]] = set()
        self._lock = threading.RLock()
        self.validation = self.options.validation or settings.validation(context.world)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for source in self._sources.values():
            source.fetcher.close()

    def platform(self) -> Platform:
        world = self.context.world
        arch = self.options.arch or world.variable(settings.spelling(world, "TENV_ARCH"))
        return Platform.current(arch.strip())

    def source(self, tool: Tool) -> Source:
        with self._lock:
            if tool not in self._sources:
                remote = remote_for(self.context.store, tool, self.options)
                self._sources[tool] = Source(self.context.world, remote, self.options)
            return self._sources[tool]

    def listing(self, tool: Tool) -> Listing:
        with self._lock:
            if tool not in self._listings:
                self._listings[tool] = listing.current(self.source(tool))
            return self._listings[tool]

    def checksums(self, tool: Tool, version: Version, source: Source | None = None) -> Checksums:
        with explaining_deletion(tool, version):
            return Checksums(
                self.context.store,
                source or self.source(tool),
                version,
                signed=self.validation == "signature",
                key_file=self.options.key_file,
            )

    def date_of(self, tool: Tool, version: Version) -> datetime | None:
        """When it was released: by its PGP signature, or else by what the remote says."""
        if (tool, version) not in self._dates:
            self._dates[tool, version] = self._find_date(tool, version)
        return self._dates[tool, version]

    def _find_date(self, tool: Tool, version: Version) -> datetime | None:
        if self.validation == "signature" and tool.signing and tool.signing.since <= version:
            with suppress(NotFoundError):
                return self.checksums(tool, version).verify().signed_at
        if date := self.listing(tool).dates.get(version):
            return date
        source = self.source(tool)
        with suppress(NotFoundError):
            url = source.url(version, assets.checksums_name(tool, version))
            return source.fetcher.get(url).modified
        return None

    def say_if_weakened(self, tool: Tool, version: Version) -> None:
        """Whatever the log level."""
        unchecked = {"sha": "signature", "none": "signature and checksum"}.get(self.validation)
        if unchecked:
            messages.error(
                f"warning: {tool} {version} was not fully verified: "
                f"validation is '{self.validation}', which skips its {unchecked}"
            )

    def candidates(
        self, wanted: Range, *, may_be_recent: bool = False, running: Version | None = None
    ) -> Iterator[Version]:
        """The releases that fit, best first: one at least. An exact version needs no list.

        The version that is `running` already is never too young.
        """
        tool = wanted.tool
        if wanted.request.is_system:
            raise TenvError(f"the system's {tool} is wanted ({wanted.reason})", "name a version")
        if str(wanted.needed) in tool.malicious:
            raise VerificationError(
                f"{tool} {wanted.needed} was a malicious release, which its vendor has withdrawn",
                "choose another version",
            )
        if wanted.needed:
            return iter([wanted.needed])
        known = may_be_recent and listing.recent(self.source(tool))
        fitting = (known and ranked(wanted, known)) or ranked(wanted, self.listing(tool))
        if not fitting:
            problem = f"no release of {tool} matches '{wanted.wanted}' ({wanted.reason})"
            if _may_be_deleted(tool, wanted.request):
                raise NoMatchError(*_deletion(tool, problem))
            next_step = f"run `tenv {tool.command} list-remote` to list the releases"
            raise NoMatchError(problem, next_step)
        # A date may cost requests, so each is looked up only when its release's turn comes.
        old_enough = (each for each in fitting if each == running or self._is_of_age(wanted, each))
        best = next(old_enough, None)
        if best is None:
            assert wanted.limits.min_age
            raise NoMatchError(
                f"each release of {tool} that matches '{wanted.wanted}' is too young for "
                f"min_release_age at {wanted.limits.min_age[1]}",
                f"wait, or ask for an exact version such as {fitting[0]}",
            )
        return itertools.chain([best], itertools.islice(old_enough, limits.RELEASES_TRIED - 1))

    def _is_of_age(self, wanted: Range, version: Version) -> bool:
        if not (wanted.limits.min_age and wanted.limits.min_age[0]):
            return True
        tool, (seconds, origin) = wanted.tool, wanted.limits.min_age
        date = self.date_of(tool, version)
        if date and date.timestamp() + seconds <= time.time():
            return True
        if (tool, version) not in self._told_of_age:
            self._told_of_age.add((tool, version))
            if date:
                messages.info(
                    f"{tool} {version} is passed over: it was released on {date:%Y-%m-%d}, "
                    f"and is too young for min_release_age at {origin}"
                )
            else:
                messages.info(f"{tool} {version} has no date, so min_release_age lets it pass")
        return date is None

    def nearest(self, tool: Tool, version: Version) -> Version | None:
        """The likeliest release behind a mistyped version."""
        try:
            known = self.listing(tool).versions
        except TenvError:
            return None
        return None if version in known else nearest(version, list(known))


@contextmanager
def explaining_deletion(tool: Tool, version: Version) -> Iterator[None]:
    """The remote is asked all the same, since a mirror may have kept the release."""
    try:
        yield
    except NotFoundError as error:
        if not _may_be_deleted(tool, Request(str(version))):
            raise
        raise DeletedError(*_deletion(tool, f"{tool} {version} is gone"), error.status) from None


def _may_be_deleted(tool: Tool, request: Request) -> bool:
    deleted = tool.deleted and Requirement("deleted", tool.deleted, Origin(tool.name))
    return bool(deleted and can_hold(request, [deleted]))


def _deletion(tool: Tool, problem: str) -> tuple[str, str]:
    return (
        f"{problem}: its maker has deleted the releases '{tool.deleted}'",
        f"move to {tool.after_deleted} or later",
    )


def ranked(wanted: Range, known: Listing) -> list[Version]:
    unwanted = frozenset() if wanted.request.takes_prereleases else known.previews
    sound = (version for version in known.versions if str(version) not in wanted.tool.malicious)
    return wanted.ranked([version for version in sound if version.pre or version not in unwanted])


def first_available(versions: Iterator[Version], attempt: Callable[[Version], T]) -> T:
    """`attempt` on the best version that is really there."""
    version = next(versions)
    while True:
        try:
            return attempt(version)
        except _UNAVAILABLE as error:
            following = next(versions, None)
            if following is None:
                raise
            messages.info(f"{error.problem}; trying the next release")
            version = following
