"""One page as the checks see it. What several of them need is worked out once."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.names import FieldPath
from faucet_dagster.core.page import Column, any_of
from faucet_dagster.core.sql.evaluate import BoundSql, Computed

# To find the distinct texts costs as much as one or two rules do.
_WORTH_ENCODING = 3
_SAMPLE = 1024


class PageCache:
    """Keeps the fields, SQL results and distinct texts of a page. `subjects` names a column for each check on it."""

    def __init__(
        self, columns: Mapping[str, Column], length: int, computed: dict[BoundSql, Computed], subjects: Iterable[str]
    ) -> None:
        self.length = length
        self._columns = columns
        self._computed = computed
        self._fields: dict[FieldPath, Column] = {}
        self._encoded: dict[FieldPath, pa.DictionaryArray] = {
            (name,): columns[name].values.dictionary_encode(null_encoding="encode")
            for name, checks in Counter(subjects).items()
            if checks >= _WORTH_ENCODING and _has_few_texts(columns[name])
        }

    def column(self, path: FieldPath) -> Column:
        if path not in self._fields:
            self._fields[path] = self._columns[path[0]].below(path[1:])
        return self._fields[path]

    def computed(self, sql: BoundSql) -> Computed:
        if sql not in self._computed:
            self._computed[sql] = sql(self._columns, self.length)
        return self._computed[sql]

    def readable(self, names: Iterable[str]) -> pa.BooleanArray | None:
        """The rows with no misfit in those columns. None if that is all of them."""
        misfits = [misfit.failed for name in names if (misfit := self._columns[name].misfit)]
        return pc.invert(any_of(misfits, self.length)) if misfits else None

    def each_value(self, path: FieldPath, failures: Callable[[Column], pa.BooleanArray]) -> pa.BooleanArray:
        """Where a column repeats a few texts, each is judged once."""
        if (encoded := self._encoded.get(path)) is None:
            return failures(self.column(path))
        failed = failures(Column(encoded.dictionary))
        return failed.take(encoded.indices) if failed.true_count else pa.repeat(False, self.length)


def _has_few_texts(column: Column) -> bool:
    values = column.values
    is_plain = values.type == pa.string() and (column.came is None or column.came is values)
    return is_plain and len(values) > _SAMPLE and len(values[:_SAMPLE].unique()) < _SAMPLE // 2
