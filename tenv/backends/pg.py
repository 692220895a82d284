"""The `pg` backend."""

from __future__ import annotations

import math
import os
import re
import threading
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import psycopg
from psycopg import sql

from tenv.backends import ranges
from tenv.backends.settings import Session, Settings
from tenv.errors import TenvError
from tenv.project.state import backend
from tenv.project.state.writers import Reading

_CONNECTIONS = 12  # small servers allow only twenty
# What the engines' driver takes too. libpq has more, such as one that writes a file.
_PARAMETERS = (
    "host", "port", "dbname", "user", "password", "options", "sslmode", "sslsni", "krbsrvname",
)  # fmt: skip
_FILES = ("sslcert", "sslkey", "sslrootcert")
_SCHEMA = ("schema_name", "PG_SCHEMA_NAME")
_SCHEMES = ("postgres://", "postgresql://")
_PAIR = re.compile(r"\s*+(\w++)\s*+=\s*+(?:'((?:\\.|[^'\\])*+)'|((?:\\.|[^\s\\])*+))\s*+")


class _Database:
    def __init__(self, session: Session, parameters: dict[str, Any]) -> None:
        self._parameters: dict[str, Any] = parameters | {
            "connect_timeout": math.ceil(session.timeout)
        }
        self._turns = threading.Semaphore(_CONNECTIONS)
        self._idle: list[psycopg.Connection] = []

    def column(self, query: sql.Composed) -> list[Any]:
        with self._turns:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = psycopg.connect(
                    autocommit=True, prepare_threshold=None, **self._parameters
                )
            try:
                return [row[0] for row in connection.execute(query)]
            except psycopg.errors.UndefinedTable:  # `init` makes it
                return []
            finally:
                if not connection.broken:
                    self._idle.append(connection)


def read(settings: Settings) -> Reading:
    database, (schema, table) = _database(settings), _table(settings)

    def fetch(start: int, size: int) -> bytes:
        query = sql.SQL(
            "SELECT substr(convert_to(data::text, 'UTF8'), {}, {}) FROM {} WHERE name = {}"
        ).format(start + 1, size, sql.Identifier(schema, table), settings.workspace)
        return bytes(next(filter(None, database.column(query)), b""))

    reading = ranges.read(fetch, f"the row {settings.workspace} of {schema}.{table}")
    return settings.doubting(reading, *_SCHEMA)


def workspaces(settings: Settings) -> list[str]:
    query = sql.SQL("SELECT name FROM {}").format(sql.Identifier(*_table(settings)))
    return [backend.DEFAULT_WORKSPACE, *filter(None, _database(settings).column(query))]


def _table(settings: Settings) -> tuple[str, str]:
    schema, table = settings.text(*_SCHEMA), settings.text("table_name", "PG_TABLE_NAME")
    return schema or "terraform_remote_state", table or "states"


def _database(settings: Settings) -> _Database:
    """libpq reads its own variables, and ~/.pgpass."""
    text = settings.text("conn_str", "PG_CONN_STR")
    if not (text or settings.text("PGHOST", "PGDATABASE")):
        raise settings.lack_of("conn_str")
    try:
        given = _of_url(text) if text.startswith(_SCHEMES) else _of_words(text)
    except ValueError:  # its complaint may quote the text
        problem = "the pg backend's conn_str is neither a URL nor NAME=VALUE pairs"
        raise TenvError(problem, "correct it") from None
    settings.hidden(given.get("password") or settings.text("PGPASSWORD"))
    # These defaults are those of the engines' driver.
    parameters = {"host": settings.text("PGHOST") or "localhost"}
    parameters["sslmode"] = settings.text("PGSSLMODE") or "require"
    parameters |= {name: given[name] for name in _PARAMETERS if given.get(name)}
    parameters |= {name: settings.path(given[name]) for name in _FILES if given.get(name)}
    if ":" in os.path.splitdrive(parameters.get("sslkey", ""))[1]:  # libpq would load it as code
        raise TenvError("the path of the pg backend's sslkey has a colon", "rename the file")
    return settings.session.once(_Database, parameters)


def _of_url(text: str) -> dict[str, str]:
    """libpq's parser ends a password at its first `@`, and rejects parameters that engines take."""
    url = urlsplit(text)
    parts = {"user": url.username, "password": url.password, "host": url.hostname}
    parts |= {"port": str(url.port or ""), "dbname": url.path[1:]}
    return {name: unquote(part or "") for name, part in parts.items()} | dict(parse_qsl(url.query))


def _of_words(text: str) -> dict[str, str]:
    found, start = {}, 0
    while start < len(text):
        if not (pair := _PAIR.match(text, start)):
            raise ValueError
        found[pair[1]], start = re.sub(r"\\(.)", r"\1", pair[2] or pair[3] or ""), pair.end()
    return found
