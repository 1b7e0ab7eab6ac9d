"""Tells a file's format by its content, and finds the records in JSON."""

import re
import zipfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any, cast

from faucet_dagster.adoption.init.json_records import with_records_path
from faucet_dagster.adoption.init.sample import Sample
from faucet_dagster.adoption.init.source_spec import SourceSpec, as_name, name_in_url
from faucet_dagster.connectors.reading.archives import contents
from faucet_dagster.connectors.reading.selection import WILDCARD, is_of_format
from faucet_dagster.connectors.reading.source import FileSource
from faucet_dagster.connectors.reading.stored import StoredFile
from faucet_dagster.connectors.reading.text import Text
from faucet_dagster.connectors.registry import config_class
from faucet_dagster.connectors.web.address import is_web

_FORMATS = ("csv", "json", "parquet", "excel")
_SIGNATURES = {
    "sqlite": rb"SQLite format 3\0",
    "duckdb": rb"(?s).{8}DUCK..\0\0",
    "parquet": rb"PAR1[\0-\x1f]",
    "excel": rb"\xd0\xcf\x11\xe0",
}
_JSON_START = re.compile(rb'\s*(\[\s*)?(\{\s*("(?:[^"\\]|\\.)*"\s*:|\})|\]\s*$)')


def file_source(path: str, options: Mapping[str, Any], system: str | None) -> SourceSpec:
    """The source for a file, a folder or a glob. `system` is the format, if the user has named it."""
    file = typical_file(path, options, system)
    spec = SourceSpec(system or _format_of(file), {"path": path, **options}, _name_of(path))
    if spec.type == "json" and "records_path" not in options:
        return with_records_path(spec, _head(file, options.get("encoding")))
    return spec


def noting_unlike_files(spec: SourceSpec, sample: Sample) -> SourceSpec:
    """Files of different tables, read as one, leave most columns of most rows empty."""
    is_hollow = 2 * sum(column.filled for column in sample.columns) < sample.rows * len(sample.columns)
    if is_hollow and (count := len(cast(FileSource, spec.source()).selection.files())) > 1:
        return spec.with_options(
            f"Its {count:,} files are read as one table, and most of its cells are empty. If they are different "
            "tables, name each file: init A B --project DIR."
        )
    return spec


def typical_file(path: str, options: Mapping[str, Any], system: str | None) -> StoredFile:
    """The first file that the path names. In a folder, the first of the format that most of its files have."""
    suffixes = {name: config_class(name, "source").suffixes for name in ([system] if system in _FORMATS else _FORMATS)}
    reach = {"path": path} | {key: value for key, value in options.items() if key == "storage"}
    source = cast(FileSource, SourceSpec("csv", reach).source())
    files = replace(source.selection, suffixes=sum(suffixes.values(), ())).files()
    formats = [next((name for name in suffixes if is_of_format(file.name, suffixes[name])), "") for file in files]
    return files[formats.index(Counter(formats).most_common(1)[0][0])]


def _format_of(file: StoredFile) -> str:
    with file.open() as stream:
        start = stream.read(16)
        if signed := next((name for name, signature in _SIGNATURES.items() if re.match(signature, start)), None):
            return signed
        if start.startswith(b"PK") and zipfile.is_zipfile(stream) and _is_workbook(zipfile.ZipFile(stream)):
            return "excel"
    if is_of_format(file.name, (".jsonl", ".ndjson")) and not file.name.lower().endswith(".zip"):
        return "jsonl"
    if is_of_format(file.name, (".json",)) and not file.name.lower().endswith(".zip"):
        return "json"
    return "json" if _JSON_START.match(_head(file, "latin-1")) else "csv"


def _is_workbook(archive: zipfile.ZipFile) -> bool:
    return "[Content_Types].xml" in archive.namelist()


def _head(file: StoredFile, encoding: str | None) -> bytes:
    suffixes = [suffix for name in ("csv", "json") for suffix in config_class(name, "source").suffixes]
    return Text(contents(file, suffixes)[0], encoding, may_be_legacy=False).head()


def _name_of(path: str) -> str:
    """`exports/orders_*.csv.gz` gives orders, and `exports/*.csv` gives exports."""
    if is_web(path):
        return name_in_url(path)
    stems = (WILDCARD.split(step.partition(".")[0])[0] for step in reversed(PurePosixPath(path).parts))
    return next((name for stem in stems if (name := as_name(stem, ""))), "data")
