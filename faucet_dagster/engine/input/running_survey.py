"""Goes on with the survey of an input that is read once, one batch ahead of the loop.

Types only grow: by a column, a key, a first value or a widening. A value of another type finds its column as it was,
and so is a bad row.
"""

from dataclasses import replace

import pyarrow as pa

from faucet_dagster.core.batch import Batch, CameAs
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold
from faucet_dagster.core.types import JSON, NESTED, kind, widens
from faucet_dagster.core.values.profile import Resolution
from faucet_dagster.engine.config import EngineConfig
from faucet_dagster.engine.input.reading import InputInspection, Reading
from faucet_dagster.guardrails.types.survey import SurveyedColumn


class RunningSurvey:
    def __init__(self, inspection: InputInspection) -> None:
        self._inspection = inspection
        self._found = inspection.found()
        self._retired = inspection.survey.retired
        self._typed: dict[str, SurveyedColumn] = {}

    def after(self, batch: Batch) -> Reading | None:
        """None if the last reading still holds."""
        survey, untyped = self._inspection.survey, []
        for column in batch.rows.schema:
            if CameAs.of(column) is CameAs.TYPED:
                self._typed[column.name] = SurveyedColumn(CameAs.TYPED, Resolution(column.type, column.type))
            else:
                untyped.append(column.name)
        survey.read(None, [replace(batch, rows=batch.rows.select(untyped))])
        spellings = {fold(name): name for name in self._found}
        latest = {
            spellings.setdefault(fold(name), survey.spelt(name)): each
            for name, each in (*self._inspection.found().items(), *self._typed.items())
        }
        found = {name: _kept_up(name, self._found.get(name), each) for name, each in latest.items()}
        if (found, survey.retired) == (self._found, self._retired):
            return None
        self._found, self._retired = found, survey.retired
        return self._inspection.reading_on(found, batch)


def refuse_unread_cursors(batch: Batch, config: EngineConfig) -> None:
    """The cursor's type is of the first records. A later run may read such a value, and take its row for a new one."""
    cursor = config.source.config.cursor
    declared = config.contract.field(cursor) if cursor and config.contract else None
    if cursor and batch.cursors is not None and not (declared and declared.type):
        spellings = (name for name in batch.rows.schema.names if fold(name) == fold(cursor))
        if sum(batch.rows[name].is_valid().true_count for name in spellings) > batch.cursors.is_valid().true_count:
            message = f"a value of '{cursor}' is not of the type that the first records showed."
            raise RunError(f"{message} Give it a type in the contract.", at=("source", "config", "cursor"))


def _kept_up(name: str, old: SurveyedColumn | None, new: SurveyedColumn) -> SurveyedColumn:
    """A column comes in another way only while it has had no value."""
    if old is None or old.came_as is not new.came_as:
        return new
    before, now = old.resolution.type, new.resolution.type
    if new.came_as is CameAs.TYPED and (kind(before), kind(now)) == ("integer", "float"):
        return new
    if new.came_as is CameAs.TYPED and kind(before) in NESTED and now == JSON:
        raise RunError(
            f"the nested column '{name}' has changed its type in mid-run. Declare it as json.", at=("source",)
        )
    kept = _grown(before, now)
    return new if kept == now else replace(new, resolution=replace(new.resolution, type=kept, lacks_keys=True))


def _grown(old: pa.DataType, new: pa.DataType) -> pa.DataType:
    match kind(old), kind(new):
        case "null", _:
            return new
        case "list", "list":
            element = _grown(old.value_type, new.value_type)
            return new if element == new.value_type else pa.list_(element)
        case "map", "map":
            item = _grown(old.item_type, new.item_type)
            return new if item == new.item_type else pa.map_(new.key_type, item)
        case "struct", "struct":
            before = {field.name: field.type for field in old}
            return pa.struct([field.with_type(_grown(before.get(field.name, pa.null()), field.type)) for field in new])
        case "decimal", "decimal":
            return new if new.scale >= old.scale else old
    return new if kind(old) == kind(new) or widens(old, new) else old
