"""Names the columns of a table whose header is missing, repeats a name, or may be a row of data."""

from collections.abc import Sequence
from itertools import islice
from typing import cast

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.adoption.init.people import (
    is_detected,
    is_person,
    is_surely_a_value,
    is_usual_name,
)
from faucet_dagster.adoption.init.sample import Sample, SampledColumn, take_sample
from faucet_dagster.adoption.init.source_spec import SourceSpec
from faucet_dagster.connectors.reading.archives import contents
from faucet_dagster.connectors.reading.names import RepeatedNameError
from faucet_dagster.connectors.reading.source import FileSource
from faucet_dagster.connectors.reading.tables.header import MissingHeaderError, find_header
from faucet_dagster.connectors.reading.tables.sample import SAMPLE_ROWS, VALUES, Look, Row
from faucet_dagster.connectors.reading.text import Text
from faucet_dagster.connectors.systems.csv.layout import find_layout
from faucet_dagster.connectors.systems.csv.source import CsvSourceConfig
from faucet_dagster.connectors.systems.excel.sheet import as_row
from faucet_dagster.connectors.systems.excel.source import ExcelSourceConfig
from faucet_dagster.connectors.systems.excel.workbook import read_sheet
from faucet_dagster.core.names import fold
from faucet_dagster.core.types import kind

_NO_HEADER = (
    "The first row looks like data, so the columns are named by their places, and no name tells what is personal. "
    "Name them with --set columns=a,b,c, or give --set header_row=1 if that row is a header."
)
_RENAMED = "The header repeats a name, or has one that looks like a personal value, so `columns` names them anew."


def sample_table(spec: SourceSpec) -> tuple[SourceSpec, Sample]:
    """Samples CSV or Excel. The spec that comes back has `columns`, if the header cannot be used."""
    if spec.config.get("columns"):
        return spec, take_sample(spec.source())
    is_vouched_for = "header_row" in spec.config
    try:
        sample = take_sample(spec.source())
    except MissingHeaderError as error:
        spec = _with_no_header(spec, error.width)
    except RepeatedNameError:
        header = _header(spec)
        renamed = spec.with_options(_RENAMED, header_row=header.number, columns=_distinct(header.cells))
        sample = take_sample(renamed.source())
        if is_vouched_for or not _is_data(header.cells, sample.columns):
            return renamed, sample
        spec = _with_no_header(spec, header.width)
    else:
        names = [column.name for column in sample.columns]
        if not is_vouched_for and _is_data(names, sample.columns):
            spec = _with_no_header(spec, _header(spec).width)
        elif any(map(is_detected, names)):
            header = _header(spec)
            spec = spec.with_options(_RENAMED, header_row=header.number, columns=_distinct(header.cells))
        else:
            return spec, sample
    return spec, take_sample(spec.source())


def _with_no_header(spec: SourceSpec, width: int) -> SourceSpec:
    return spec.with_options(_NO_HEADER, columns=_distinct([""] * width))


def _distinct(cells: Sequence[str]) -> list[str]:
    names: dict[str, str] = {}
    for place, cell in enumerate(cells, 1):
        name = cell if cell and "${" not in cell and not is_detected(cell) else f"column_{place}"
        while fold(name) in names:
            name += f"_{place}"
        names[fold(name)] = name
    return list(names.values())


def _header(spec: SourceSpec) -> Row:
    """The first file's header, with the empty and the repeated cells that a reader does not give."""
    source = cast(FileSource, spec.source())
    file, config = source.selection.files()[0], source.config
    if isinstance(config, ExcelSourceConfig):
        rows = (row for row in read_sheet(file, config.sheet)[1] if row[0] >= (config.header_row or 1))
        first = [as_row(*row) for row in islice(rows, SAMPLE_ROWS)]
        return first[0 if config.header_row else find_header(first)]
    assert isinstance(config, CsvSourceConfig)
    text = Text(contents(file, config.suffixes)[0], config.encoding, may_be_legacy=True)
    layout = find_layout(text, config.delimiter, config)
    return Row(layout.header_row or 1, layout.header) if layout else Row(1, ())


def _is_data(cells: Sequence[str], columns: Sequence[SampledColumn]) -> bool:
    """Whether a header is a row of data. The reader went by numbers and dates, and this goes by words too."""
    known = sum(map(is_usual_name, cells))
    if not cells or 2 * known > len(cells):
        return False
    if any(map(is_surely_a_value, cells)):
        return True
    looks = Row(0, tuple(cells)).looks
    if any(look not in VALUES for look, each in zip(looks, columns, strict=False) if _has_values(each)):
        return False
    texts = [(cell, each.values()) for cell, each in zip(cells, columns, strict=False) if kind(each.type) == "string"]
    if any(_belongs_among(cell, values) for cell, values in texts):
        return True
    if known or any(map(_has_values, columns)):
        return False
    if any(map(is_person, cells)) or Look.DATE in looks:
        return True
    if not texts:
        return any(" " in cell and cell.istitle() for cell in cells)
    return all(cell.istitle() and 2 * pc.utf8_is_title(values).true_count > len(values) for cell, values in texts)


def _belongs_among(cell: str, values: pa.StringArray) -> bool:
    """Whether it is one of them, or reads like a full name above the names of people."""
    if len(cell) > 1 and pc.any(pc.equal(values, cell)).as_py():
        return True
    first = values[:SAMPLE_ROWS].to_pylist()
    return " " in cell and cell.istitle() and not is_usual_name(cell) and 4 * sum(map(is_person, first)) > len(first)


def _has_values(column: SampledColumn) -> bool:
    return kind(column.type) not in ("string", "null")
