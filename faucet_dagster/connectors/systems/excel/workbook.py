"""Opens a workbook by its content, and picks the sheet."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Protocol

from faucet_dagster.connectors.reading.archives import open_zip
from faucet_dagster.connectors.reading.stored import StoredFile
from faucet_dagster.connectors.systems.excel.sheet import Cell
from faucet_dagster.core.errors import FaucetError, RunError, missing_extra, nearest
from faucet_dagster.core.names import fold

Rows = Iterator[tuple[int, Sequence[Cell]]]
"""The rows that are not blank, each with its number."""

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_FOR_PEOPLE = re.compile(r"read[ _-]?me|notes?|about|info|instructions|cover|contents|legend|hinweise")


class Workbook(Protocol):
    @property
    def sheets(self) -> Mapping[str, bool]:
        """The name of each worksheet, and whether it is visible."""

    def rows(self, sheet: str) -> Iterator[Sequence[Cell]]:
        """The sheet's rows from cell A1 on, all of one width."""


def read_sheet(file: StoredFile, wanted: str | None) -> tuple[str, Rows]:
    """The name and rows of the sheet that is `wanted`, or else of the only visible one with data and not notes."""
    with file.open() as stream:
        content = stream.read()
    with _reporting_failure(file.name):
        book = _load(content, file)
    return _named_sheet(book, wanted, file.name) if wanted else _only_sheet(book, file.name)


def _load(content: bytes, file: StoredFile) -> Workbook:
    if content.startswith(_COMPOUND_FILE):
        from faucet_dagster.connectors.systems.excel.xls import XlsWorkbook

        return XlsWorkbook(content)
    if content.startswith(b"PK"):
        with open_zip(io.BytesIO(content), file) as archive:
            is_xlsx = "xl/workbook.xml" in archive.namelist()
        if is_xlsx:
            from faucet_dagster.connectors.systems.excel.xlsx import XlsxWorkbook

            return XlsxWorkbook(content, file.name)
    raise RunError(f"{file.name} is not an .xlsx or .xls workbook. Save it as one, or if it is text use `type: csv`.")


def _named_sheet(book: Workbook, wanted: str, file: str) -> tuple[str, Rows]:
    alike = (sheet for sheet in book.sheets if fold(sheet) == fold(wanted))
    name = wanted if wanted in book.sheets else next(alike, None)
    if name is None:
        raise RunError(f"{file} has no sheet '{wanted}'. {nearest(wanted, book.sheets)}")
    return name, _filled_rows(book, name, file)


def _only_sheet(book: Workbook, file: str) -> tuple[str, Rows]:
    visible = _sheets_with_data(book, [name for name, is_visible in book.sheets.items() if is_visible], file)
    visible = {name: rows for name, rows in visible.items() if not _FOR_PEOPLE.fullmatch(fold(name))} or visible
    found = visible or _sheets_with_data(book, list(book.sheets), file)
    if len(found) > 1 or found.keys() - visible.keys():
        names = ", ".join(f"'{name}'" for name in found)
        raise RunError(
            f"{file} has data on {'several' if visible else 'hidden'} sheets. Set `sheet` to one of: {names}."
        )
    return next(iter(found.items()), (next(iter(book.sheets), ""), iter(())))


def _sheets_with_data(book: Workbook, names: Sequence[str], file: str) -> dict[str, Rows]:
    found: dict[str, Rows] = {}
    for name in names:
        rows = _filled_rows(book, name, file)
        if first := next(rows, None):
            found[name] = chain([first], rows)
    return found


def _filled_rows(book: Workbook, sheet: str, file: str) -> Rows:
    with _reporting_failure(file):
        for number, cells in enumerate(book.rows(sheet), 1):
            if any(not isinstance(cell, str) or cell.strip() for cell in cells):
                yield number, cells


@contextmanager
def _reporting_failure(file: str) -> Iterator[None]:
    """The drivers fail in many ways, and their messages may quote cells. A panic in Rust is not an `Exception`."""
    try:
        yield
    except ImportError:
        raise missing_extra("excel", "reading Excel needs a driver") from None
    except (FaucetError, GeneratorExit, KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException:
        raise RunError(
            f"{file} is truncated, damaged or protected by a password. Open it in Excel and save it again.",
            retryable=True,
        ) from None
