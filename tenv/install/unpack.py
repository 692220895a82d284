"""Taking the one expected binary out of an archive. No name from an archive becomes a path."""

from __future__ import annotations

import gzip
import hashlib
import os
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Any, cast

from tenv import files, limits
from tenv.errors import TenvError
from tenv.remote.assets import Asset
from tenv.tools import RAW

try:  # about three times as fast as zlib, where it is built for the machine
    from isal import igzip, isal_zlib

    _inflate: Any = isal_zlib
    _gzip: Any = igzip
except ImportError:
    _inflate, _gzip = zlib, gzip

_CHUNK = limits.MIB
_DAMAGE = (
    zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, _inflate.error,
    struct.error, EOFError, ValueError, NotImplementedError, OverflowError, RuntimeError,
)  # fmt: skip


def extract(archive: str, archive_sha256: str, asset: Asset, target: str) -> str:
    """Write the binary to `target`, flush it to disk, and return its SHA-256."""
    if asset.kind == RAW:
        files.move(archive, target)
        with open(target, "ab") as stream:
            os.fsync(stream.fileno())
        return archive_sha256
    try:
        with open(archive, "rb") as stream:
            read = _from_zip if asset.kind == ".zip" else _from_tar
            return _write(read(stream, asset.member), target)
    except _DAMAGE as error:
        problem = f"cannot unpack {asset.name} ({error})"
        raise TenvError(problem, "tell whoever runs the remote") from None


def _write(chunks: Iterator[bytes], target: str) -> str:
    """One chunk is hashed and written while the next is inflated."""
    digest = hashlib.sha256()
    size = 0
    with open(target, "xb") as stream, ThreadPoolExecutor(1) as worker:

        def keep(chunk: bytes) -> None:
            digest.update(chunk)
            stream.write(chunk)

        pending: list[Future[None]] = []
        for chunk in chunks:
            size += len(chunk)
            _check_size(size)
            pending.append(worker.submit(keep, chunk))
            if len(pending) > 2:
                pending.pop(0).result()
        for future in pending:
            future.result()
        stream.flush()
        os.fsync(stream.fileno())
    if not size:
        raise ValueError("the binary is empty")
    return digest.hexdigest()


def _check_size(size: int) -> None:
    if size > limits.BINARY_BYTES:
        raise ValueError(f"it unpacks to more than {limits.in_mib(limits.BINARY_BYTES)}")


def _from_zip(stream: IO[bytes], member: str) -> Iterator[bytes]:
    archive = zipfile.ZipFile(stream)
    found = [info for info in archive.infolist() if info.filename.removeprefix("./") == member]
    if len(found) != 1 or stat.S_ISLNK(found[0].external_attr >> 16):
        raise ValueError(f"it does not hold one regular file named {member}")
    info = found[0]
    _check_size(info.file_size)
    if info.header_offset < 0:
        raise ValueError("its directory is damaged")
    if info.compress_type == zipfile.ZIP_STORED:
        with archive.open(info) as content:
            yield from iter(lambda: content.read(_CHUNK), b"")
        return
    if info.compress_type != zipfile.ZIP_DEFLATED:
        raise ValueError("it uses a compression that no vendor does")

    # zipfile can only use zlib, so the member's data is found and inflated here.
    stream.seek(info.header_offset)
    name_length, extra_length = struct.unpack("<26xHH", stream.read(30))
    stream.seek(name_length + extra_length, os.SEEK_CUR)
    inflater = _inflate.decompressobj(-zlib.MAX_WBITS)
    checksum = 0
    while not inflater.eof:
        packed = inflater.unconsumed_tail or stream.read(_CHUNK // 4)
        chunk = inflater.decompress(packed, _CHUNK)
        if not packed and not chunk:
            raise EOFError("it is cut short")
        checksum = _inflate.crc32(chunk, checksum)
        yield chunk
    if checksum != info.CRC:
        raise ValueError("its CRC is wrong")


class _Bounded:
    """tarfile reads a long name or an extended header whole, whatever size it claims."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.tell = stream.tell

    def read(self, size: int) -> bytes:
        if not 0 <= size <= 4 * _CHUNK:
            raise ValueError("it has a header of an impossible size")
        return self._stream.read(size)

    def seek(self, position: int) -> int:
        _check_size(position)
        if position < self.tell():
            raise ValueError("it has a member of a negative size")
        return self._stream.seek(position)


def _from_tar(stream: IO[bytes], member: str) -> Iterator[bytes]:
    with (
        _gzip.open(stream) as plain,
        tarfile.open(fileobj=cast(IO[bytes], _Bounded(plain)), mode="r:") as archive,
    ):
        for count, info in enumerate(archive):
            if count == limits.ARCHIVE_MEMBERS:
                raise ValueError(f"{member} is not among its first {count} members")
            is_wanted = info.name.removeprefix("./") == member and info.isreg()
            if is_wanted and not info.issparse() and (content := archive.extractfile(info)):
                _check_size(info.size)
                while chunk := content.read(_CHUNK):
                    yield chunk
                return
    raise ValueError(f"it does not hold a regular file named {member}")
