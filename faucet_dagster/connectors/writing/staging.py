"""The `Staging` of every sink that stages on disk."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass

from faucet_dagster.connectors.protocol import Refusal, Staging
from faucet_dagster.connectors.writing.disk import Sidecars, writing
from faucet_dagster.connectors.writing.groups import WriteRows
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.overlap import writing_behind

Finish = Callable[[], Sequence[Refusal] | None]


@contextmanager
def staged(files: Sidecars, writer: AbstractContextManager[WriteRows], finish: Finish) -> Iterator[Staging]:
    """Rows go to `writer`. To prepare is to close it, and then to `finish`."""
    opened = ExitStack()
    with writing(files.target):
        files.make_folder()
        write = opened.enter_context(writing_behind(opened.enter_context(writer)))
    try:
        yield _DiskStaging(files, write, opened, finish)
    finally:
        # If the writer is still open, its rows are given up, and a full disk must not hide the reason.
        with suppress(Exception):
            opened.close()


def no_columns(target: object) -> RunError:
    return RunError(f"cannot write {target}: the rows have no columns. Check the source, and any `select` or `drop`.")


@dataclass(frozen=True)
class _DiskStaging:
    files: Sidecars
    write_rows: WriteRows
    opened: ExitStack
    finish: Finish

    def write(self, rows: pa.RecordBatch) -> None:
        if len(rows):
            with writing(self.files.target):
                self.write_rows(rows)

    def prepare(self) -> Sequence[Refusal]:
        with writing(self.files.target):
            self.opened.close()
            return self.finish() or ()
