"""Unpacks a file, in memory and a block at a time. An archive is known by its content, never by its name."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO, Any

from faucet_dagster.connectors.reading import limits
from faucet_dagster.connectors.reading.selection import is_hidden, is_of_format
from faucet_dagster.connectors.reading.stored import StoredFile
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.errors import RunError

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
    "zip": rb"PK(\x03\x04|\x05\x06)",
}
_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    "gzip": gzip.open,
    "zstd": lambda stream: pa.CompressedInputStream(_KeptOpen(stream), "zstd"),
    "bzip2": bz2.open,
    "xz": lzma.open,
}
_DAMAGE = (OSError, EOFError, ValueError, NotImplementedError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_ENCRYPTED = 0x1


@dataclass(frozen=True)
class Content:
    """What a file holds once it is unpacked. For a zip archive, one `member` of it."""

    file: StoredFile
    compression: str | None = None
    member: str | None = None

    @property
    def name(self) -> str:
        return f"{self.file.name}/{self.member}" if self.member else self.file.name

    def chunks(self) -> Iterator[bytes]:
        with self.file.open() as stream:
            if self.compression is None:
                yield from iter(lambda: stream.read(limits.BLOCK_BYTES), b"")
                return
            with _reporting_damage(self.file.name, self.compression), self._unpack(stream, self.compression) as plain:
                size = 0
                while chunk := plain.read(limits.BLOCK_BYTES):
                    size += len(chunk)
                    limits.check_expansion(stream.tell(), size, self.file.name)
                    yield chunk

    def _unpack(self, stream: IO[bytes], compression: str) -> Any:
        return _UNPACKERS[compression](stream) if self.member is None else zipfile.ZipFile(stream).open(self.member)


def contents(file: StoredFile, suffixes: Sequence[str]) -> list[Content]:
    """What a file holds: one content, or for a zip archive its members, which are picked as in a folder."""
    with file.open() as stream:
        start = stream.read(16)
        compression = next((name for name, signature in _SIGNATURES.items() if re.match(signature, start)), None)
        if compression != "zip":
            return [Content(file, compression)]
        with open_zip(stream, file) as archive:
            members = [member.filename for member in archive.infolist() if not member.filename.endswith("/")]
    if "[Content_Types].xml" in members:
        raise RunError(f"{file.name} is a workbook or another Office file. Read a workbook with `type: excel`.")
    members = [name for name in members if not any(map(is_hidden, PurePosixPath(name).parts))]
    if len(members) > 1:
        members = [name for name in members if is_of_format(PurePosixPath(name).name, suffixes)]
    if not members:
        raise RunError(f"{file.name} holds no {' or '.join(suffixes)} file. Check `path` and the source's `type`.")
    if len(set(members)) < len(members):
        raise RunError(f"{file.name} holds two files of one name. Pack it again.")
    return [Content(file, compression, member) for member in sorted(members)]


@contextmanager
def open_zip(stream: IO[bytes], file: StoredFile) -> Iterator[zipfile.ZipFile]:
    """`zipfile` reads no more than the sizes that an archive states, so those are held to the limit."""
    with _reporting_damage(file.name, "zip"), zipfile.ZipFile(stream) as archive:
        packed = stream.seek(0, io.SEEK_END)  # A web server need not have said it.
        limits.check_expansion(packed, sum(member.file_size for member in archive.infolist()), file.name)
        if any(member.flag_bits & _ENCRYPTED for member in archive.infolist()):
            raise RunError(f"{file.name} is protected by a password. Save it without one.")
        yield archive


@contextmanager
def _reporting_damage(name: str, compression: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise RunError(
            f"{name} is a truncated or damaged {compression} archive. Get a whole copy of it.", retryable=True
        ) from None


class _KeptOpen:
    """Arrow closes the stream that it is given, and ours has yet to be checked for changes."""

    closed = False

    def __init__(self, stream: IO[bytes]) -> None:
        self.read = stream.read

    def close(self) -> None:
        self.closed = True
