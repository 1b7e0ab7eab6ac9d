"""What our sinks write, our sources read back equal."""

from datetime import UTC
from decimal import Decimal

import pyarrow as pa
from hypothesis import given, settings, strategies as st

from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.types import JSON
from faucet_dagster.core.values.convert import convert

TEXT = st.text() | st.text(',;|\t"\r\n\\ =-0.eé\ufeff') | st.sampled_from(["null", "NA", "007", "1.0", "[1]", "true"])
PLAIN = {
    pa.string(): TEXT,
    pa.bool_(): st.booleans(),
    pa.int64(): st.integers(-(2**63), 2**63 - 1),
    pa.float64(): st.floats(allow_nan=False),
    pa.decimal128(38, 9): st.integers(1 - 10**38, 10**38 - 1).map(lambda digits: Decimal(f"{digits}E-9")),
    pa.date32(): st.dates(),
    pa.time64("us"): st.times(),
    pa.timestamp("us"): st.datetimes(),
    pa.timestamp("us", "UTC"): st.datetimes(timezones=st.just(UTC)),
    pa.binary(): st.binary(),
}
JSON_TEXTS = st.sampled_from(['{"a":[1.10,null]}', "1e400", "true", '"text"', "[]"])
TYPES = st.just(JSON) | st.recursive(
    st.sampled_from(list(PLAIN)),
    lambda inner: st.one_of(
        inner.map(pa.list_),
        inner.map(lambda item: pa.map_(pa.string(), item)),
        st.dictionaries(st.sampled_from(["a", "B c", '"']), inner, min_size=1).map(pa.struct),
    ),
    max_leaves=3,
)


def values_of(arrow_type):
    if pa.types.is_map(arrow_type):
        values = st.dictionaries(TEXT, values_of(arrow_type.item_type), max_size=2).map(lambda map: list(map.items()))
    elif pa.types.is_list(arrow_type):
        values = st.lists(values_of(arrow_type.value_type), max_size=3)
    elif pa.types.is_struct(arrow_type):
        values = st.fixed_dictionaries({field.name: values_of(field.type) for field in arrow_type})
    else:
        values = JSON_TEXTS if arrow_type == JSON else PLAIN[arrow_type]
    return values | st.none()


@st.composite
def tables(draw):
    count = draw(st.integers(2, 6))
    columns = {"id": pa.array(range(count))}
    for name in draw(st.lists(st.sampled_from(["v", "Net total", "é,;", 'a"b']), min_size=1, unique=True)):
        arrow_type = draw(TYPES)
        columns[name] = pa.array(draw(st.lists(values_of(arrow_type), min_size=count, max_size=count)), arrow_type)
    return pa.record_batch(columns)


def read_back(target, schema):
    columns = {name: [] for name in schema.names}
    with target.source(**{"keep_empty_text": True} if target.system == "csv" else {}).open() as reader:
        for batch in reader.batches("run"):
            assert batch.unreadable == ()
            for column in schema:
                values = pa.nulls(len(batch.rows))
                if column.name in batch.rows.schema.names:
                    came_as = CameAs.of(batch.rows.schema.field(column.name))
                    values = convert(batch.rows[column.name], came_as, column.type, declared=True).values
                columns[column.name] += values.to_pylist()
    order = sorted(range(len(columns["id"])), key=columns["id"].__getitem__)
    return {name: [values[place] for place in order] for name, values in columns.items()}


def test_what_is_written_and_appended_is_read_back_equal(system, target, new_target, tmp_path_factory):
    # Hypothesis draws on the constants of whatever is imported, so only the blob of a failure reproduces it.
    @settings(max_examples=6 if target.is_table else 30, print_blob=True)
    @given(tables(), st.integers(1, 3))
    def holds(rows, cut):
        target = new_target(system, tmp_path_factory.mktemp(system))
        refused = [
            *target.offer("replace", rows.slice(0, 1)),
            *(1 + n for n in target.offer("append", rows.slice(1), cut=cut)),
        ]
        # Only a NUL, which some databases have no room for in text, may be refused.
        assert all("\\x00" in repr(rows.slice(place, 1).to_pylist()) for place in refused)
        kept = rows.filter(pa.array([place not in refused for place in range(len(rows))]))
        assert read_back(target, rows.schema) == kept.to_pydict()

    holds()
