"""The source that every file format shares. A format only says how one file becomes `Part`s."""

from __future__ import annotations

import hashlib
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, ClassVar, Protocol, Self, cast

from pydantic import AfterValidator, Field, model_validator

from faucet_dagster.connectors.increments import InputFile
from faucet_dagster.connectors.protocol import Reader, Source, SourceConfig
from faucet_dagster.connectors.reading.joining import joined
from faucet_dagster.connectors.reading.remote_selection import RemoteSelection
from faucet_dagster.connectors.reading.selection import Selection
from faucet_dagster.connectors.reading.stored import StoredFile
from faucet_dagster.connectors.reading.union import Union
from faucet_dagster.connectors.storage.options import StorageOptions, check_options, checked_path
from faucet_dagster.connectors.storage.places import store_path
from faucet_dagster.connectors.storage.url import is_url
from faucet_dagster.connectors.web.address import shown
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.config import Name, refusal
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.core.overlap import ReadAhead, reading_ahead
from faucet_dagster.core.values.arrays import no_rows


class Part(Protocol):
    """The records of one file, or of one member of an archive. Its members mean what a `Reader`'s do."""

    @property
    def name(self) -> str: ...

    @property
    def schema(self) -> pa.Schema | None: ...

    def batches(self) -> Iterator[Batch]: ...

    def detected(self) -> Mapping[str, str]: ...


class FileSourceConfig(SourceConfig):
    suffixes: ClassVar[tuple[str, ...]]
    """Of the files that are taken from a folder."""
    has_partitions: ClassVar[bool] = False

    path: Annotated[str, Field(min_length=1, repr=False), AfterValidator(checked_path)]
    """A file, a folder or a glob. It may be an `s3://`, `gs://`, `az://` or `sftp://` URL, or one file's `https://`."""
    storage: StorageOptions | None = None
    """The credentials and the endpoint, for a `path` that is a URL."""
    file_column: Name | None = None
    """Adds a column of this name, with each row's file."""
    run_column: Name | None = None
    """Adds a column of this name, with the run's id."""
    only_new_files: bool = False
    """Skips the files that are loaded already."""

    @property
    def is_incremental(self) -> bool:
        return self.only_new_files or super().is_incremental

    @property
    def added_columns(self) -> Sequence[str]:
        return [name for name in (self.file_column, self.run_column) if name]

    @model_validator(mode="after")
    def _refuse_two_increments(self) -> Self:
        if self.cursor and self.only_new_files:
            raise refusal("cursor and only_new_files each say what is new. Keep one.", "only_new_files")
        return self

    @model_validator(mode="after")
    def _refuse_one_name_for_both(self) -> Self:
        if self.file_column and self.run_column and fold(self.file_column) == fold(self.run_column):
            raise refusal("`file_column` and `run_column` need different names", "run_column")
        return self

    @model_validator(mode="after")
    def _storage_fits_the_path(self) -> Self:
        check_options(self.path, self.storage)
        return self

    @abstractmethod
    def parts(self, file: StoredFile) -> Sequence[Part]: ...

    def parts_by_file(self, files: Sequence[StoredFile]) -> Sequence[Sequence[Part]]:
        """The parts of each file. A format that can share work among files overrides this."""
        return [self.parts(file) for file in files]

    def source(self, folder: Path) -> Source:
        if is_url(self.path):
            location = store_path(self.path, self.storage, folder)
            return FileSource(self, RemoteSelection(location, self.suffixes, self.has_partitions))
        return FileSource(self, Selection(folder, self.path, self.suffixes, self.has_partitions))


@dataclass(frozen=True)
class FileSource:
    config: FileSourceConfig
    selection: Selection | RemoteSelection

    @property
    def datasets(self) -> Sequence[Dataset]:
        return [self.selection.dataset]

    def reads(self, dataset: Dataset) -> bool:
        return dataset.namespace == self.datasets[0].namespace and self.selection.covers(dataset)

    def signature(self) -> str | None:
        try:
            files = self.selection.files()
        except RunError:
            return None
        return hashlib.sha256(repr([file.signature for file in files]).encode()).hexdigest()

    def open(self) -> AbstractContextManager[Reader]:
        return self.open_files(self.files())

    def files(self) -> Sequence[InputFile]:
        return self.selection.files()

    @contextmanager
    def open_files(self, files: Sequence[InputFile]) -> Iterator[Reader]:
        by_file = self.config.parts_by_file(cast(Sequence[StoredFile], files))
        parts = [(part, file.name) for file, own in zip(files, by_file, strict=True) for part in own]
        with reading_ahead() as ahead:
            yield FileReader(parts, self.config, ahead)


class FileReader:
    """Many parts as one input. A file is open only while it is being read."""

    def __init__(self, parts: Sequence[tuple[Part, str]], config: FileSourceConfig, ahead: ReadAhead) -> None:
        """Each part comes with the name of its file."""
        self._ahead = ahead
        self._parts = [part for part, _ in parts]
        self._files = [file for _, file in parts]
        self._config = config
        self._union = Union()
        for part in self._parts:
            if part.schema is not None:
                self._union.add(part.schema, part.name)

    @property
    def schema(self) -> pa.Schema | None:
        if not self._parts or self._parts[0].schema is None:
            return None
        schema = self._union.schema
        if not schema.names:
            return schema
        return self._with_origin(no_rows(schema), shown(self._config.path), "").schema

    def batches(self, run_id: str) -> Iterator[Batch]:
        return self._ahead(self._batches(run_id))

    def _batches(self, run_id: str) -> Iterator[Batch]:
        for part, file in zip(self._parts, self._files, strict=True):
            for batch in joined(part.batches()):
                rows = batch.rows if part.schema is None else self._union.conform(batch.rows, part.name)
                rows = self._with_origin(rows, part.name, run_id)
                yield replace(batch, rows=rows, part=part.name, file=file, more_parts=part is not self._parts[-1])

    def detected(self) -> Mapping[str, str]:
        """Where files differ, each finding is listed once."""
        findings: dict[str, dict[str, None]] = {}
        for part in self._parts:
            for topic, finding in part.detected().items():
                findings.setdefault(topic, {})[finding] = None
        count = {"files": str(len(self._parts))} if len(self._parts) > 1 else {}
        return count | {topic: " and ".join(found) for topic, found in findings.items()}

    def _with_origin(self, rows: pa.RecordBatch, file: str, run_id: str) -> pa.RecordBatch:
        added = (("file_column", self._config.file_column, file), ("run_column", self._config.run_column, run_id))
        for option, name, value in added:
            if name is None:
                continue
            if fold(name) in map(fold, rows.schema.names):
                raise RunError(f"{file} already has the column that `{option}` names. Choose another name.")
            rows = rows.append_column(name, pa.repeat(pa.scalar(value, pa.string()), rows.num_rows))
        return rows
