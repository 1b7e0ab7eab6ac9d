"""Reads a dataset as far as the policy allows, and records that before a row is given."""

import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.connectors.protocol import Reader
from faucet_dagster.core.config import as_list
from faucet_dagster.core.errors import ConfigError, RunError
from faucet_dagster.core.identity import BARE
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.core.types import kind
from faucet_dagster.ledger.tables.access import AccessEntry
from faucet_dagster.policy.access import AccessControl, AccessDecision, Identity, RowFilter, limits_of
from faucet_dagster.policy.rows import COMPARABLE
from faucet_dagster.policy.stored_rows import as_text, column_of, opened, shown_name, store_of
from faucet_dagster.project.approvals import current_user
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.discovery import find_pipelines
from faucet_dagster.project.runs.attributing import store_tag
from faucet_dagster.project.stores import DataStore, stores_of

MAX_BYTES_HELD = 32 << 20
"""A result up to this size is kept from when it is counted. A larger one is read again."""


@dataclass(frozen=True)
class Reading:
    """What `read_dataset` gives. `batches` have the `columns`, and `rows` rows in all. Others are `withheld`."""

    dataset: Dataset
    decision: AccessDecision
    columns: Sequence[str] = ()
    withheld: Mapping[str, str] = field(default_factory=dict)
    rows: int = 0
    unreadable: int = 0
    batches: Iterable[pa.RecordBatch] = field(default=(), repr=False)
    warnings: Sequence[str] = ()


@contextmanager
def read_dataset(
    estate: Estate,
    dataset: str,
    *,
    role: str,
    region: str,
    columns: str | Sequence[str] = (),
    limit: int | None = None,
    by: str | None = None,
) -> Iterator[Reading]:
    """Read the allowed columns of the allowed rows, in a `with` block, and log that. It gives the `decision`, the
    `columns`, those `withheld`, the count of `rows`, and Arrow `batches` to go through once, inside the block. A denial
    raises nothing, and has no batches. If `columns` are named, all must be allowed. Raises `FaucetError` if the store
    cannot be read. The caller vouches for the role.
    """
    if limit is not None and limit < 0:
        raise ConfigError("limit is a number of rows, from 0. Leave it out for all.")
    pipelines = find_pipelines(estate.folder)
    control = AccessControl.of(estate, pipelines)
    request = _Request(estate, control, Identity(role, region), as_list(columns), limit)
    with ExitStack() as stack:
        reading = request.answer(dataset, stores_of(estate, pipelines), stack)
        entry = AccessEntry(
            entry_id=uuid.uuid4().hex,
            dataset_namespace=reading.dataset.namespace,
            dataset_name=reading.dataset.name,
            columns=tuple(reading.columns),
            withheld=tuple(reading.withheld),
            role=role,
            region=region,
            who=(by or current_user()).strip(),
            allowed=reading.decision.allowed,
            reason=reading.decision.reason,
            policy_version=reading.decision.policy_version,
            rows=reading.rows,
            read_at=datetime.now(UTC),
        )
        estate.ledger.record([entry])
        yield replace(reading, warnings=[*control.warnings, *reading.warnings])


@dataclass(frozen=True)
class _Request:
    estate: Estate
    control: AccessControl
    who: Identity
    wanted: Sequence[str]
    limit: int | None

    def answer(self, name: str, stores: Sequence[DataStore], stack: ExitStack) -> Reading:
        """A store is opened only if there is something in it that may be given."""
        control = self.control
        try:
            node = control.graph.dataset(name)
        except ConfigError as error:
            return self._denied(Dataset(BARE, name), control.identity_denial(self.who) or error.message)
        known, rows = control.graph.nodes[node], control.row_filter(node, self.who)
        if denial := control.identity_denial(self.who) or rows.denial:
            return self._denied(known.names[0], denial)
        asked = {fold(each): each for each in self.wanted or [column.name for column in known.columns]}
        denials = control.column_denials(node, list(asked.values()), self.who)
        if refusal := self._refusal(known.names[0], denials):
            return refusal
        store = store_of(control.graph, node, stores)
        allowed = {fold(each): each for each, denial in denials.items() if denial is None}
        reader = stack.enter_context(opened(store, store_tag(self.estate, store, "read")))
        return self._read(node, store.dataset, _Selection(reader, allowed, rows))

    def _read(self, node: int, dataset: Dataset, selection: "_Selection") -> Reading:
        count = size = 0
        held: list[pa.RecordBatch] = []
        for batch in selection.batches(self.limit):
            count, size = count + len(batch), size + batch.get_total_buffer_size()
            held.append(batch)
            if size > MAX_BYTES_HELD:
                held.clear()
        present = selection.present or selection.allowed
        names = [present.get(fold(each), each) for each in self.wanted] or list(present.values())
        denials = self.control.column_denials(node, list(dict.fromkeys([*names, *selection.case_clashes])), self.who)
        denials = {name: denials[name] for name in names}
        if refusal := self._refusal(dataset, denials):
            return refusal
        columns = [name for name, denial in denials.items() if denial is None]
        reason = f"the policy allows {self.who} {len(columns)} of {len(denials)} columns{limits_of(selection.rows)}."
        places = [list(selection.allowed).index(fold(name)) for name in columns]
        batches = held if size <= MAX_BYTES_HELD else selection.batches(count)
        given = (batch.select(places).rename_columns(columns) for batch in batches)
        decision = self.control.decision(True, reason)
        warnings = self._absent_columns(node, selection)
        return Reading(dataset, decision, columns, _withheld(denials), count, selection.unreadable, given, warnings)

    def _absent_columns(self, node: int, selection: "_Selection") -> list[str]:
        """A warning for each column that the policy counts on, and that the store does not have."""
        if not selection.present:
            return []
        return self.control.missing_columns(node, list(selection.present)) + [
            f"the row policy lets no row through, as the store has no column '{name}'."
            for name in selection.rows.only
            if fold(name) not in selection.present
        ]

    def _refusal(self, dataset: Dataset, denials: Mapping[str, str | None]) -> Reading | None:
        withheld = _withheld(denials)
        if self.wanted and withheld:
            name, reason = next(iter(withheld.items()))
            return self._denied(dataset, f"the column '{name}' is denied: {reason}", withheld)
        if all(denials.values()):
            first = next(iter(withheld.values()), "Lineage knows none of its columns.")
            return self._denied(dataset, f"no column is allowed. {first}", withheld)
        return None

    def _denied(self, dataset: Dataset, reason: str, withheld: Mapping[str, str] | None = None) -> Reading:
        return Reading(dataset, self.control.decision(False, reason), withheld=withheld or {})


def _withheld(denials: Mapping[str, str | None]) -> dict[str, str]:
    return {shown_name(name): denial for name, denial in denials.items() if denial}


class _Selection:
    """Picks the allowed columns and rows from a store's batches. Columns go by their folded names.

    As it reads, `present` gathers the store's columns, and `case_clashes` those that differ only in case.
    """

    def __init__(self, reader: Reader, allowed: Mapping[str, str], rows: RowFilter) -> None:
        self._reader, self.allowed, self.rows = reader, allowed, rows
        self.present: dict[str, str] = {}
        self.case_clashes: list[str] = []
        self.unreadable = 0
        if reader.schema is not None:
            self._places(reader.schema)

    def batches(self, limit: int | None) -> Iterator[pa.RecordBatch]:
        self.unreadable = 0
        for batch in self._reader.batches(uuid.uuid4().hex):
            self.unreadable += len(batch.unreadable)
            selected = self._select(batch.rows)[:limit]
            if len(selected):
                yield selected
            if limit is not None and not (limit := limit - len(selected)):
                return

    def _select(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        places = self._places(rows.schema)

        def column(name: str) -> pa.Array:
            return column_of(rows, places[name]) if name in places else pa.nulls(len(rows))

        selected = pa.record_batch([column(name) for name in self.allowed], names=list(self.allowed))
        verdicts = [self._among(name, column(fold(name)), values) for name, values in self.rows.only.items()]
        return selected.filter(reduce(pc.and_, verdicts)) if verdicts else selected

    def _places(self, schema: pa.Schema) -> dict[str, int]:
        places: dict[str, int] = {}
        for place, name in enumerate(schema.names):
            self.present.setdefault(fold(name), name)
            if places.setdefault(fold(name), place) != place and name not in self.case_clashes:
                self.case_clashes += [schema.names[places[fold(name)]], name]
        return places

    def _among(self, name: str, values: pa.Array, allowed: frozenset[str]) -> pa.BooleanArray:
        if fold(name) in map(fold, self.case_clashes):
            raise RunError(f"the row policy needs the column '{name}', and two have that name. Rename one.")
        if kind(values.type) not in (*COMPARABLE, "json", "null"):
            raise RunError(
                f"the row policy's column '{name}' is of type {kind(values.type)}. "
                "Put the policy on one of text, integers, booleans or UUIDs."
            )
        return pc.is_in(as_text(values), pa.array(sorted(allowed), pa.string()))
