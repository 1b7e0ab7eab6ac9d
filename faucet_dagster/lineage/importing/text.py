"""Reads a file of lineage as people save it."""

import codecs
from pathlib import Path

from faucet_dagster.core.errors import ConfigError, os_failure

MAX_BYTES = 1_000_000_000
_MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"{path} has over {MAX_BYTES:,} bytes. Split it.")
        content = path.read_bytes()
    except OSError as error:
        raise ConfigError(f"{os_failure(f'read {path}', error).message}. Check the path.") from None
    return decoded(content, str(path))


def decoded(content: bytes, name: str) -> str:
    """The text, with `\\n` at every line's end. What is not Unicode is read as Windows-1252."""
    marked = next((encoding for mark, encoding in _MARKS.items() if content.startswith(mark)), None)
    for encoding in [marked] if marked else ["utf-8-sig", "cp1252"]:
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    raise ConfigError(f"{name} is not text in an encoding that can be told. Save it as UTF-8.")
