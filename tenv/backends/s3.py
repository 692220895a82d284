"""The `s3` backend."""

from __future__ import annotations

import base64
import posixpath
from functools import partial
from typing import Any

from botocore.exceptions import ClientError

from tenv.backends import aws_login, paging, ranges
from tenv.backends.settings import Session, Settings
from tenv.project.state import backend, writers
from tenv.project.state.writers import Reading


def read(settings: Settings) -> Reading:
    bucket = settings.required("bucket")
    options: dict[str, Any] = {"Bucket": bucket}
    if customer_key := settings.secret("sse_customer_key", "AWS_SSE_CUSTOMER_KEY"):
        options["SSECustomerAlgorithm"] = "AES256"
        options["SSECustomerKey"] = base64.b64decode(customer_key)

    def fetch(client: Any, key: str, start: int, size: int) -> bytes:
        try:
            reply = client.get_object(Key=key, Range=f"bytes={start}-{start + size - 1}", **options)
        except ClientError as error:
            if error.response["Error"]["Code"] in ("NoSuchKey", "InvalidRange"):
                return b""
            raise
        with reply["Body"]:
            if start and "ContentRange" not in reply:  # a server that ignores ranges
                return b""
            return bytes(reply["Body"].read(size))

    def first_found(keys: list[str], client: Any) -> Reading:
        found = (ranges.read(partial(fetch, client, k), f"s3://{bucket}/{k}") for k in keys)
        return next((r for r in found if r.condition != writers.NONE), Reading(writers.NONE))

    keys = _keys(_prefix(settings), settings.workspace, settings.required("key"))
    return aws_login.with_client(settings, partial(first_found, keys))


def workspaces(settings: Settings) -> list[str]:
    bucket, key, prefix = settings.required("bucket"), settings.required("key"), _prefix(settings)
    found = [backend.DEFAULT_WORKSPACE]
    for start in (each.removesuffix("any/any") for each in _keys(prefix, "any", "any")):
        list_below = partial(_listed_once, settings.session, bucket, start)
        names, objects = aws_login.with_client(settings, list_below)
        found += [name for name in names if not objects.isdisjoint(_keys(prefix, name, key))]
    return found


def _prefix(settings: Settings) -> str:
    written = settings.value("workspace_key_prefix")
    return "env:" if written is None else str(written)


def _keys(prefix: str, workspace: str, key: str) -> list[str]:
    """Where the state may be. Before 1.6, Terraform cleans `./` and `//` out of any key."""
    if workspace != backend.DEFAULT_WORKSPACE:
        key = posixpath.normpath("/".join(filter(None, [prefix, workspace, key])))
    return list(dict.fromkeys([key, posixpath.normpath(key).lstrip("/")]))


def _listed_once(
    session: Session, bucket: str, start: str, client: Any
) -> tuple[set[str], set[str]]:
    """The roots of one bucket mostly share a prefix."""
    return session.once(_listed, client, bucket, start)


def _listed(_: Session, client: Any, bucket: str, start: str) -> tuple[set[str], set[str]]:
    """The folders right below `start`, and all the keys."""

    def page(token: str) -> tuple[list[str], object]:
        following = {"ContinuationToken": token} if token else {}
        found = client.list_objects_v2(Bucket=bucket, Prefix=start, **following)
        return [each["Key"] for each in found.get("Contents", ())], found.get(
            "NextContinuationToken"
        )

    keys = set(paging.names(page))
    below = (key.removeprefix(start).partition("/") for key in keys)
    return {folder for folder, _, rest in below if folder and rest}, keys
