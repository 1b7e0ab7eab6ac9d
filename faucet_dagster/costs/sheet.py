"""A small table that someone exported or typed, read as a pipeline's source would read it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import MAXYEAR, MINYEAR, UTC, datetime, tzinfo
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal, Self

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.connectors.registry import config_class
from faucet_dagster.core.batch import Batch, CameAs
from faucet_dagster.core.errors import ConfigError, RunError
from faucet_dagster.core.names import words
from faucet_dagster.core.types import MAX_DIGITS, DeclaredType
from faucet_dagster.core.values.convert import convert
from faucet_dagster.core.values.profile import Profile
from faucet_dagster.core.values.spell import to_text

MAX_ROWS = 20_000_000
_OFFSET = re.compile(r":\d\d(\.\d+)? ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$", re.IGNORECASE)
_NOT_DATA = re.compile(r"\. [^.]*`keep_stray_rows`.*")
_SYSTEMS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), "excel"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    ".json": "json",
    ".parquet": "parquet",
}
_OPTION = re.compile(r"Set the source's `(decimal|date_format)` option")
_CURE_BY_KEY = re.compile(r"\. [^.`]*`(columns|delimiter|encoding|header_row|sheet|type: \w+)`.*")
_CURE_BY_PATH = re.compile(r"\. Check `path`.*")


@dataclass(frozen=True)
class Sheet:
    """A column is asked for in snake case, however the file spells it. `skipped` tells of rows of totals."""

    path: Path
    names: dict[str, str]
    batches: Sequence[Batch]
    skipped: Sequence[str]

    @classmethod
    def read(cls, path: Path, *, decimal: Literal[".", ","] | None = None, date_format: str | None = None) -> Self:
        """`decimal` and `date_format` are for a file whose numbers or dates could be read in two ways."""
        if not path.name:
            raise ConfigError(f"'{path}' names no file. Give the file's path.")
        system = _SYSTEMS.get(Path(path.name.lower().removesuffix(".gz")).suffix, "csv")
        source = config_class(system, "source")(path=path.name).source(path.absolute().parent)
        batches, skipped, count = [], [], 0
        with _as_wrong_input(""), source.open() as reader:
            shown = list(reader.schema.names) if reader.schema else []
            for batch in reader.batches(""):
                for record in batch.unreadable:
                    if not _NOT_DATA.search(record.message):
                        raise RunError(record.message)
                    skipped.append(_NOT_DATA.sub(", and was left out.", record.message))
                if (count := count + len(batch)) > MAX_ROWS:
                    raise RunError(f"{path} has over {MAX_ROWS:,} rows. Sum them by day in the export.")
                hints = batch.hints
                hints = replace(hints, decimal=decimal or hints.decimal, date_format=date_format or hints.date_format)
                batches.append(replace(batch, unreadable=(), hints=hints))
                shown += batch.rows.schema.names
        names: dict[str, str] = {}
        for name in shown:
            if names.setdefault("_".join(words(name)), name) != name:
                raise ConfigError(f"{path} has two columns named like '{name}'. Rename or remove one.")
        return cls(path, names, batches, skipped)

    def first_of(self, *names: str) -> str | None:
        return next((name for name in names if name in self.names), None)

    def require(self, *names: str) -> None:
        if missing := [name for name in names if name not in self.names]:
            raise ConfigError(f"{self.path} has no column {missing[0]}. Its header must name: {', '.join(names)}.")

    def error(self, row: int, name: str, problem: str) -> ConfigError:
        return ConfigError(f"{self.path}, row {row + 1} under the header, {self.names[name]}: {problem}")

    def texts(self, name: str) -> list[str]:
        return [(text or "").strip() for text in self._values(name, "string", "it is not text.")]

    def numbers(self, name: str, *, signed: bool = False, default: Decimal | None = None) -> list[Decimal]:
        """A missing column, or an empty cell, is the `default` if there is one."""
        if name not in self.names and default is not None:
            return [default] * sum(map(len, self.batches))
        numbers = []
        problem = f"it is not a finite number of up to {MAX_DIGITS} digits. Correct it."
        for row, value in enumerate(self._values(name, "number", problem)):
            number = default if value is None else Decimal(str(value))
            if number is None:
                raise self.error(row, name, "it is empty. Fill it in, or remove the row.")
            if not number.is_finite() or not -60 < number.adjusted() < 30:
                raise self.error(row, name, "it is not a finite number of a likely size. Correct it.")
            if number < 0 and not signed:
                raise self.error(row, name, "it is negative. Correct it. A refund goes in a file of --adjustments.")
            numbers.append(number)
        return numbers

    def times(self, name: str, zone: tzinfo) -> list[datetime]:
        """A time with no offset of its own, and a date's midnight, are in the `zone`."""
        values = self._values(name, "timestamp", "it is not a time like the others. Write 2026-01-31 23:59:00+00:00.")
        if None in values:
            raise self.error(values.index(None), name, "it is empty. Fill it in, or remove the row.")
        if row := next((row for row, value in enumerate(values, 1) if not MINYEAR < value.year < MAXYEAR), 0):
            raise self.error(row - 1, name, "its year is 1 or 9999, which stands for no time. Fill it in.")
        # One with an offset has been turned to UTC.
        zones = (UTC if _OFFSET.search(text) else zone for text in self.texts(name))
        return [value.replace(tzinfo=own).astimezone(UTC) for value, own in zip(values, zones, strict=True)]

    def _values(self, name: str, type_name: str, problem: str) -> list[Any]:
        declared, name_in_file = DeclaredType.parse(type_name), self.names[name]
        columns = [(batch, *_column(batch, name_in_file, as_text=type_name == "string")) for batch in self.batches]
        if not columns:
            return []
        profile = Profile(next((came for _, came, _ in columns if came is CameAs.JSON), CameAs.TEXT), declared=declared)
        for batch, came_as, values in columns:
            if came_as is not CameAs.TYPED:
                profile.observe(values, batch.part, batch.hints.for_column(name_in_file))
        with _as_wrong_input(f"{self.path}, {name_in_file}: "):
            resolution = profile.resolve(widen=True)
        found: list[Any] = []
        for batch, came_as, values in columns:
            wanted = declared.for_column(values.type) if came_as is CameAs.TYPED else resolution.type
            converted = convert(values, came_as, wanted, resolution.form_of(batch.part), declared=True)
            if converted.misfit is not None and converted.misfit.true_count:
                raise self.error(len(found) + pc.index(converted.misfit, True).as_py(), name, problem)
            found += converted.values.to_pylist()
        return found


def _column(batch: Batch, name: str, *, as_text: bool) -> tuple[CameAs, pa.Array]:
    if name not in batch.rows.schema.names:
        return CameAs.TYPED, pa.nulls(len(batch))
    came_as, values = CameAs.of(batch.rows.schema.field(name)), batch.rows[name]
    if as_text and came_as is CameAs.JSON:
        unquoted = convert(values, came_as, pa.string(), declared=True).values
        return CameAs.TYPED, pc.if_else(pc.equal(values, "null"), None, pc.coalesce(unquoted, values))
    return (came_as, to_text(values)) if as_text else (came_as, values)


@contextmanager
def _as_wrong_input(lead: str) -> Iterator[None]:
    """A source's cures are keys of a pipeline file. Here they are options, or a change to the file."""
    try:
        yield
    except RunError as error:
        message = _OPTION.sub(lambda key: f"Set --{key[1].replace('_', '-')}", error.message)
        message = _CURE_BY_KEY.sub(". Save the table alone as CSV in UTF-8, with one header row first.", message)
        raise ConfigError(lead + _CURE_BY_PATH.sub(". Check the path.", message)) from None
