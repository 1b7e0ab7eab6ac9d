"""What holds for every source."""

import pyarrow as pa
import pytest
from pydantic import ValidationError

from faucet_dagster.connectors.conformance.supply import Record, Supply, records_in
from faucet_dagster.connectors.increments import OrderedSource, Since
from faucet_dagster.connectors.once import NarrowingSource
from faucet_dagster.connectors.protocol import Source
from faucet_dagster.core.errors import FaucetError
from faucet_dagster.core.lineage import Dataset

FEW: list[Record] = [(1, "a"), (2, "b"), (3, "c")]


def test_a_source_is_made_and_named_with_no_input(supply: Supply) -> None:
    source = supply.source()
    assert isinstance(source, Source)
    assert source.datasets
    assert all(source.reads(dataset) for dataset in source.datasets)
    assert not source.reads(Dataset("elsewhere", "other"))
    assert source.signature() is None


def test_a_missing_input_is_an_error_of_ours(supply: Supply) -> None:
    with pytest.raises(FaucetError), supply.source().open() as reader:
        records_in(reader)


def test_an_empty_input_has_no_records(supply: Supply) -> None:
    supply.fill([])
    with supply.source().open() as reader:
        assert records_in(reader) == []


def test_no_value_changes(supply: Supply) -> None:
    texts = ["007", "+47123", "NA", "null", "0.10", 'a,"b" <&> \\ é😀', "two\nlines", None]
    records: list[Record] = [(-(2**63), "a"), *enumerate(texts), (2**63 - 1, "z")]
    supply.fill(records)
    with supply.source().open() as reader:
        assert records_in(reader) == records


def test_many_records_come_once_each_and_in_order(supply: Supply) -> None:
    records: list[Record] = [(n, f"v{n}") for n in range(10_500)]
    supply.fill(records)
    with supply.source().open() as reader:
        assert records_in(reader) == records


def test_a_pass_may_be_left_and_the_next_starts_from_the_first_record(supply: Supply) -> None:
    supply.fill(FEW)
    with supply.source().open() as reader:
        next(reader.batches("run"))
        assert records_in(reader) == FEW


def test_a_schema_names_every_column(supply: Supply) -> None:
    supply.fill(FEW)
    with supply.source().open() as reader:
        names = {name for batch in reader.batches("run") for name in batch.rows.schema.names}
        assert names == {"id", "v"}
        assert reader.schema is None or set(reader.schema.names) == names


def test_a_floor_keeps_the_rows_at_it_and_above(supply: Supply) -> None:
    supply.fill(FEW)
    try:
        source, since = supply.source(cursor="id"), Since("id", pa.scalar(2))
    except ValidationError:
        pytest.skip("its config takes no cursor")
    if isinstance(source, OrderedSource):
        with source.open_since(since) as ordered:
            assert records_in(ordered) == FEW[1:]
    else:
        with source.open_from(since) if isinstance(source, NarrowingSource) else source.open() as reader:
            assert sorted(records_in(reader)) in (FEW, FEW[1:])
