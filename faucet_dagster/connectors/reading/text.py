"""A file's text as UTF-8, whatever it was saved in."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Annotated, cast

from pydantic import AfterValidator

from faucet_dagster.connectors.reading import limits
from faucet_dagster.connectors.reading.archives import Content
from faucet_dagster.core.config import refusal
from faucet_dagster.core.deferred import np
from faucet_dagster.core.errors import RunError

UTF_8 = "utf-8"
WINDOWS_1252 = "windows-1252"
HEAD_BYTES = 1 << 20
SIGNATURE_BYTES = 512

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: UTF_8,
}
_NOT_TEXT = {
    rb"PAR1\x15": "a Parquet file. Read it with `type: parquet`",
    rb"\xd0\xcf\x11\xe0": "a workbook. Read it with `type: excel`",
    rb"\x1f\x8b|PK\x03\x04|\x28\xb5\x2f\xfd|(?s:.{257})ustar[\0 ]": "an archive inside an archive. Unpack it first",
    rb"%PDF-|\x89PNG|\xff\xd8\xff|7z\xbc\xaf|Rar!\x1a|SQLite format 3\0": "not a text file. Check `path`",
    rb"(?i)\s*<(!doctype html|html|\?xml)": "HTML or XML. Check `path`, and how the file was fetched",
}
# As UTF-8 these are byte pairs like "Ã¶" and "â€", which Windows-1252 text does not have by chance.
_SURELY_UTF_8 = re.compile("[\u0080-\u017f\u2000-\u20ff]")

# What cannot be decoded becomes the byte 0xFF. That is never valid UTF-8, so it spoils its own record and no other.
_SPOIL = "faucet_dagster.spoil"
codecs.register_error(_SPOIL, lambda error: ("\udcff", cast(UnicodeDecodeError, error).end))


def _known_encoding(name: str) -> str:
    try:
        b"\n\n\n\n".decode(name, _SPOIL)
    except (LookupError, ValueError):
        raise refusal(f"unknown encoding '{name}'. Use a name like utf-8, utf-16 or windows-1252.") from None
    return name


Encoding = Annotated[str, AfterValidator(_known_encoding)]


class Text:
    """Decodes a file. A byte-order mark outranks `encoding`. Else it is UTF-8, or if `may_be_legacy` Windows-1252."""

    def __init__(self, content: Content, encoding: str | None, *, may_be_legacy: bool) -> None:
        self.name = content.name
        self._content = content
        self._encoding = encoding
        self._may_be_legacy = may_be_legacy

    @property
    def encoding(self) -> str:
        return self._encoding or UTF_8

    def detected(self) -> dict[str, str]:
        compression = self._content.compression
        return {"encoding": self.encoding} | ({"compression": compression} if compression else {})

    def head(self) -> bytes:
        """The first `HEAD_BYTES`, or all of a shorter text."""
        return take(self.chunks(), HEAD_BYTES)[:HEAD_BYTES]

    def chunks(self) -> Iterator[bytes]:
        """The text in pieces that may end anywhere, with no byte-order mark. Invalid bytes are left for the parser."""
        chunks = self._content.chunks()
        chunks = chain([self._read_start(take(chunks, SIGNATURE_BYTES))], chunks)
        for chunk in chunks:
            # ASCII reads the same either way, so most files never need the extra pass that decides.
            if self._encoding is None and self._may_be_legacy and not chunk.isascii():
                self._encoding = _utf_8_or_windows_1252(self._content)
            if codecs.lookup(self.encoding).name != UTF_8:
                yield from self._transcode(chain([chunk], chunks))
                return
            yield chunk

    def chunks_after(self, offset: int) -> Iterator[bytes]:
        chunks = self.chunks()
        return chain([take(chunks, offset + 1)[offset:]], chunks)

    def _read_start(self, start: bytes) -> bytes:
        for signature, what in _NOT_TEXT.items():
            if re.match(signature, start[:SIGNATURE_BYTES]):
                raise RunError(f"{self.name} is {what}.")
        for mark, encoding in _MARKS.items():
            if start.startswith(mark):
                self._encoding = encoding
                # A tool that does not know the mark adds a second one.
                return start.removeprefix(mark).removeprefix(mark)
        if self._encoding is None or codecs.lookup(self._encoding).name == "utf-16":
            self._encoding = _unmarked_utf_16(start[:SIGNATURE_BYTES]) or self._encoding
        return start

    def _transcode(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        try:
            for text in codecs.iterdecode(chunks, self.encoding, _SPOIL):
                yield text.encode(errors="surrogateescape")
        except UnicodeError:
            raise RunError(f"{self.name} is not in {self.encoding}. Set `encoding`.") from None


def take(chunks: Iterator[bytes], size: int, start: bytes = b"") -> bytes:
    """`start` and whole chunks, until there are `size` bytes or no more chunks."""
    pieces, length = [start] if start else [], len(start)
    while length < size and (chunk := next(chunks, None)) is not None:
        pieces.append(chunk)
        length += len(chunk)
    return b"".join(pieces)


def read_on(chunks: Iterator[bytes], rest: bytes) -> tuple[bytes, bool]:
    """An unfinished record with what follows it, and whether that is all. Doubling keeps a long record linear."""
    wanted = len(rest) + max(1, min(len(rest), limits.RECORD_BYTES - len(rest)))
    text = take(chunks, wanted, rest)
    return text, len(text) < wanted


def count_lines(text: bytes) -> int:
    """How many line ends it has, of any kind."""
    return text.count(b"\n") + (text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0)


def is_utf_8(text: bytes) -> bool:
    try:
        text.decode()
    except UnicodeDecodeError:
        return False
    return True


def as_it_came(record: bytes) -> str:
    return record.decode(errors="backslashreplace")


def _unmarked_utf_16(start: bytes) -> str | None:
    """Digits, separators and Latin letters have a zero in the same half of their two bytes."""
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) <= max(len(start) // 8, 4 * min(even, odd)) or re.match(rb"[^\0]+\n[^\0]", start):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _utf_8_or_windows_1252(content: Content) -> str:
    """Any real sign of UTF-8 wins: a stray byte then makes one bad row, where the other choice garbles every row."""
    decoder = codecs.getincrementaldecoder(UTF_8)("ignore")
    high = valid = in_runs = 0
    tail = b"  "
    for chunk in content.chunks():
        text = decoder.decode(chunk)
        before, tail = tail, (tail + chunk[-2:])[-2:]
        if chunk.isascii():
            continue
        if _SURELY_UTF_8.search(text):
            return UTF_8
        is_high = np.frombuffer(before + chunk, np.uint8) >= 0x80
        high += int(np.count_nonzero(is_high[2:]))
        in_runs += int(np.count_nonzero(is_high[2:] & is_high[1:-1] & is_high[:-2]))
        valid += len(text.encode()) - len(text.encode("ascii", "ignore"))
    if 2 * valid > high:
        return UTF_8
    # Western words have an accent here and there. Whole words of such bytes are in another script.
    if in_runs > max(high // 3, 4):
        raise RunError(
            f"{content.name} is neither UTF-8 nor Windows-1252. Set `encoding`, such as windows-1251 or shift_jis."
        )
    if _is_like_mac_roman(take(content.chunks(), HEAD_BYTES)[:HEAD_BYTES]):
        raise RunError(f"{content.name} may be an old Mac file. Set `encoding` to mac_roman or windows-1252.")
    return WINDOWS_1252


def _is_like_mac_roman(head: bytes) -> bool:
    """Excel's "CSV (Macintosh)" ends lines with CR, and has its accents where Windows-1252 has rare signs."""
    if b"\n" in head or b"\r" not in head or re.search(rb"[\xe0-\xff]", head):
        return False
    return bool(re.search(rb"[A-Za-z][\x87-\x90\x9a\x9f]", head))
