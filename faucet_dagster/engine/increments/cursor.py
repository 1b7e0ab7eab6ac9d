"""Reads the rows past a cursor. Those at its edge are read again, and known by their digests."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.connectors.increments import OrderedSource, Since
from faucet_dagster.connectors.once import Head, NarrowingSource, OnceSource
from faucet_dagster.connectors.protocol import Reader, Source, SourceConfig
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.digest import Digests
from faucet_dagster.core.errors import FaucetError, RunError
from faucet_dagster.core.names import fold
from faucet_dagster.core.types import kind
from faucet_dagster.core.values.form import Form
from faucet_dagster.engine.increments.bookmark import CursorBookmark
from faucet_dagster.engine.increments.cursor_values import AT_CURSOR, CursorColumn, holds, later, moved_back, of_records
from faucet_dagster.engine.increments.increment import ReaderView
from faucet_dagster.engine.increments.latest_cursors import LatestCursors
from faucet_dagster.engine.increments.row_digests import NO_DIGESTS, LoadedRows, RowIdentity
from faucet_dagster.guardrails.masking.config import MaskingConfig
from faucet_dagster.guardrails.masking.detectors import has_finding

MAX_EDGE_ROWS = 2_000_000
EDGE_ROWS_PER_NEW_ROW = 50
"""Each bookmark holds the whole edge, so one that is large is written less often, or the cost would be quadratic."""


@dataclass(frozen=True, repr=False)
class _Rows:
    cursors: pa.Array
    digests: Digests

    def at_least(self, floor: pa.Scalar | None) -> "_Rows":
        keep = holds("greater_equal", self.cursors, floor, otherwise=True)
        return self if keep.all() else _Rows(self.cursors.filter(pa.array(keep)), self.digests[keep])


class NewRows:
    """A run that `may_stop_early` has not seen the rest of a source in no order, so it can raise no floor there."""

    def __init__(
        self,
        source: Source,
        config: SourceConfig,
        column: CursorColumn,
        bookmark: CursorBookmark,
        masking: MaskingConfig | None,
        *,
        merges: bool,
        may_stop_early: bool,
    ) -> None:
        self._source = source
        self._config = config
        self._column = column
        self._masking = masking
        self._merges = merges
        self._floor_rises = isinstance(source, OrderedSource) or not may_stop_early
        self._last = bookmark
        self._floor: pa.Scalar | None = None
        self._high: pa.Scalar | None = None
        self._key: tuple[str, ...] = ()
        self._latest: LatestCursors | None = None
        self._taken = self._taken_at_bookmark = 0
        self._null_cursors = 0
        self._lost_columns = False
        self._begin(None, ())

    @contextmanager
    def open(self) -> Iterator[Reader]:
        source, last, since = self._source, self._last, Since(self._column.name, self._last.floor)
        reader: Reader
        if isinstance(source, OrderedSource):
            with source.open_since(since) as keyed:
                self._begin(keyed.schema, keyed.key)
                yield ReaderView(keyed, lambda run_id: self._new(lambda: _in_order(self._with_cursors(keyed, run_id))))
        else:
            with source.open_from(since) if isinstance(source, NarrowingSource) else source.open() as reader:
                if isinstance(source, OnceSource):
                    head = Head(reader.batches(""), source.typed_over)
                    reader, shown = ReaderView(reader, lambda run_id: head.read_on()), head.look()
                else:
                    shown = reader.batches("")
                self._column = self._column.surveyed(shown, last.high, Form(last.form))
                self._begin(reader.schema, ())
                yield ReaderView(reader, lambda run_id: self._new(lambda: self._with_cursors(reader, run_id)))

    def merge_by(self, columns: Collection[str]) -> bool:
        """Only a lookback lets in a row that is behind a loaded one, and only a log has two rows with one key."""
        if isinstance(self._source, OnceSource):
            return False  # Finding the loaded rows takes a pass of its own.
        key = set(map(fold, columns))
        is_a_log = not (self._own_key and self._own_key <= key)
        self._key = tuple(sorted(key)) if self._config.lookback and is_a_log and self._start.loaded else ()
        return bool(self._key)

    def taken(self, batch: Batch) -> Batch:
        cursors = of_records(batch)
        self._refuse_detected(cursors)
        self._taken += len(batch)
        self._null_cursors += cursors.null_count - len(batch.unreadable)
        if cursors.null_count < len(cursors):
            self._high = later(self._high, pc.max(cursors))
            if self._floor_rises:
                self._raise_floor()
        stays = holds("greater_equal", cursors, self._floor, otherwise=True)
        self._edge.append(self._marked(batch, stays))
        return batch.only(~self._latest.outdates(batch)) if self._latest else batch

    @property
    def can_pause(self) -> bool:
        return self._edge_size <= min(MAX_EDGE_ROWS, (self._taken - self._taken_at_bookmark) * EDGE_ROWS_PER_NEW_ROW)

    @property
    def _edge_size(self) -> int:
        return sum(len(rows.digests) for rows in (*self._edge, *self._met))

    def bookmark(self, *, at_end: bool) -> CursorBookmark:
        if at_end:
            self._raise_floor()
        self._refuse_too_many()
        self._taken_at_bookmark = self._taken
        edge = self._identity.marks(np.concatenate([NO_DIGESTS, *(rows.digests for rows in (*self._edge, *self._met))]))
        # A row that was not met again may only be away, as while its table is filled anew. Under merge it
        # may have changed, and must load again if it changes back.
        has_moved_on = at_end and (self._high is not self._start.high or (self._merges and self._taken > 0))
        unmet = [] if has_moved_on else [each.identity.marks(each.unmet) for each in self._expected]
        resolution = self._column.resolution
        self._last = self._start.model_copy(
            update={
                "floor": self._floor,
                "high": self._high,
                "form": resolution.kept.name if resolution else self._start.form,
                "loaded": tuple(marks for marks in (edge, *unmet) if marks.digests),
            }
        )
        return self._last

    def warnings(self) -> Sequence[FaucetError]:
        messages = {
            f"{self._null_cursors:,} new rows have no cursor value. They were read, and will not be again unless they "
            "change. Give the column a value in every row, as with coalesce in a query.": self._null_cursors,
            "a column has left the input, so rows at the cursor's edge could not be told from new ones, and may have "
            "landed again.": self._lost_columns and not self._merges,
        }
        return [RunError(message, at=AT_CURSOR) for message, applies in messages.items() if applies]

    def _begin(self, schema: pa.Schema | None, key: Sequence[str]) -> None:
        """A merge wants a row again when it has changed. An append does not, so it goes by the key if there is one."""
        self._start = start = self._last
        self._floor, self._high = start.floor, start.high
        self._own_key = set(map(fold, key))
        self._edge: list[_Rows] = []
        self._met: list[_Rows] = []
        self._expected: list[LoadedRows] = []
        added = set(map(fold, self._config.added_columns))
        names = None if schema is None else set(map(fold, schema.names)) - added
        chosen = {*self._own_key, fold(self._column.name)} if key and not self._merges else names
        secret = self._masking.key.get_secret_value() if self._masking and self._masking.key else None
        self._identity = RowIdentity(None if chosen is None else tuple(sorted(chosen)), added, start.salt, secret)
        self._lost_columns |= any(names and not names.issuperset(marks.columns or ()) for marks in start.loaded)

    def _with_cursors(self, reader: Reader, run_id: str) -> Iterator[Batch]:
        return (replace(batch, cursors=self._column.of_rows(batch)) for batch in reader.batches(run_id))

    def _new(self, read: Callable[[], Iterator[Batch]]) -> Iterator[Batch]:
        if self._key:
            self._latest = LatestCursors(replace(self._identity, columns=self._key), self._loaded(read()))
        for batch, is_old in self._told_apart(read()):
            if is_old.any():
                self._met.append(self._marked(batch, is_old).at_least(self._floor))
            yield batch.only(~is_old)

    def _loaded(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        def reaches_back(batch: Batch) -> bool:
            return not len(batch) or any(holds("less_equal", of_records(batch)[:1], self._start.high, otherwise=False))

        some = takewhile(reaches_back, batches) if isinstance(self._source, OrderedSource) else batches
        return (batch.only(is_old) for batch, is_old in self._told_apart(some))

    def _told_apart(self, batches: Iterator[Batch]) -> Iterator[tuple[Batch, NDArray[np.bool_]]]:
        """Marks the old rows. Each pass begins their count anew, and the last is the one whose records are taken."""
        start = self._start
        self._met, self._expected = [], [LoadedRows(self._identity.behind(marks), marks) for marks in start.loaded]
        for batch in batches:
            batch = batch.only(holds("greater_equal", of_records(batch), start.floor, otherwise=True))
            is_old = np.zeros(len(batch), bool)
            may_be_old = holds("less_equal", of_records(batch), start.high, otherwise=False)
            for expected in self._expected:
                if (unknown := may_be_old & ~is_old).any():
                    is_old[unknown] = expected.meet(expected.identity.digests(batch.only(unknown)))
            yield batch, is_old

    def _marked(self, batch: Batch, chosen: NDArray[np.bool_]) -> _Rows:
        batch = batch.only(chosen)
        return _Rows(of_records(batch), self._identity.digests(batch) if len(batch) else NO_DIGESTS)

    def _raise_floor(self) -> None:
        floor = self._floor if self._high is None else later(self._floor, moved_back(self._high, self._config.lookback))
        if floor is not self._floor:
            self._floor = floor
            for kept in (self._edge, self._met):
                kept[:] = [rows for rows in (each.at_least(floor) for each in kept) if len(rows.digests)]

    def _refuse_too_many(self) -> None:
        if self._edge_size > MAX_EDGE_ROWS:
            raise RunError(
                f"over {MAX_EDGE_ROWS:,} rows share the last cursor value, lie within the lookback or have no cursor "
                "value, and each would have to be remembered. Use a finer cursor, or a shorter lookback.",
                at=AT_CURSOR,
            )

    def _refuse_detected(self, cursors: pa.Array) -> None:
        """The bookmark and the envelopes hold cursors as they are."""
        detectors = self._masking.detectors if self._masking else []
        if detectors and kind(cursors.type) == "string" and has_finding(cursors, detectors).true_count:
            raise RunError("a detector masks this cursor's values, which state would keep. Use another.", at=AT_CURSOR)


def _in_order(batches: Iterator[Batch]) -> Iterator[Batch]:
    """A bookmark in mid-run would skip rows of a source that sorts otherwise than it is asked to."""
    last = None
    for batch in batches:
        values = batch.cursors
        if values is not None and len(values):
            nulls, known = values.null_count, values.drop_null()
            is_sorted = values[:nulls].null_count == nulls and (last is None or not nulls)
            if len(known):
                is_sorted &= not pc.any(pc.less(known[1:], known[:-1])).as_py()
                is_sorted &= last is None or not pc.less(known[0], last).as_py()
                last = known[-1]
            if not is_sorted:
                message = "the source sorts this column otherwise than its values do. Use a number or a timestamp."
                raise RunError(message, at=AT_CURSOR)
        yield batch
