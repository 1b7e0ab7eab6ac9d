"""The `Staging` of every sink that stages its rows in files."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from faucet_dagster.connectors.protocol import Refusal, Staging
from faucet_dagster.connectors.writing.disk import Sidecars, writing
from faucet_dagster.connectors.writing.groups import WriteRows
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.overlap import writing_behind

Finish = Callable[[], Sequence[Refusal] | None]
Reporting = Callable[[], AbstractContextManager[None]]


@contextmanager
def staged(files: Sidecars, writer: AbstractContextManager[WriteRows], finish: Finish) -> Iterator[Staging]:
    """Stages on a local disk. Rows go to `writer` on a thread of its own."""

    @contextmanager
    def in_background() -> Iterator[WriteRows]:
        files.make_folder()
        with writer as write, writing_behind(write) as write_behind:
            yield write_behind

    with staged_by(in_background(), finish, partial(writing, files.target)) as staging:
        yield staging


@contextmanager
def staged_by(writer: AbstractContextManager[WriteRows], finish: Finish, reporting: Reporting) -> Iterator[Staging]:
    """To prepare is to close `writer`, and then to `finish`. `reporting` turns their errors into ours."""
    opened = ExitStack()
    with reporting():
        write = opened.enter_context(writer)
    try:
        yield _Staging(write, opened, finish, reporting)
    finally:
        # A writer that is still open is told to give up, and a full disk must not hide the reason.
        with suppress(Exception):
            opened.__exit__(InterruptedError, InterruptedError(), None)


def no_columns(target: object) -> RunError:
    return RunError(f"cannot write {target}: the rows have no columns. Check the source, and any `select` or `drop`.")


@dataclass(frozen=True)
class _Staging:
    write_rows: WriteRows
    opened: ExitStack
    finish: Finish
    reporting: Reporting

    def write(self, rows: pa.RecordBatch) -> None:
        if len(rows):
            with self.reporting():
                self.write_rows(rows)

    def prepare(self) -> Sequence[Refusal]:
        with self.reporting():
            self.opened.close()
            return self.finish() or ()
