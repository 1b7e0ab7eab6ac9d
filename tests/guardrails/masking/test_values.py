"""Masking reaches a value however Arrow holds it."""

import json

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from faucet_dagster.core.page import Column
from faucet_dagster.core.values.spell import to_json
from faucet_dagster.guardrails.masking.config import MaskRule
from faucet_dagster.guardrails.masking.scope import Scope
from faucet_dagster.guardrails.masking.values import ValueMasker
from tests.guardrails.cases import load
from tests.workspace import masks

DETECT = {"detect": "email", "action": "redact"}
TEXTS = pa.array(["cut@example.org", "to kim@example.org", None, "x"])
LISTS = [[text] for text in TEXTS.to_pylist()]
VENDORS_TEXT = pa.ExtensionArray.from_storage(pa.opaque(pa.string(), "citext", "postgres"), TEXTS)


def masked(values, rule):
    scope = Scope.of_column("v", {}, (MaskRule(**rule),))
    result = ValueMasker(None).column(Column(values), scope).values
    assert result.type == ValueMasker(None).values(pa.nulls(0, values.type), scope).type
    return [text and json.loads(text) for text in to_json(result).to_pylist()]


@pytest.mark.parametrize(
    "values",
    [
        TEXTS.cast(pa.large_string()),
        TEXTS.cast(pa.string_view()),
        TEXTS.dictionary_encode(),
        pc.run_end_encode(TEXTS),
        VENDORS_TEXT,
        pa.UnionArray.from_sparse(pa.array([0] * 4, pa.int8()), [TEXTS, pa.array(range(4))]),
    ],
    ids=lambda values: str(values.type),
)
def test_a_detector_reads_text_in_any_encoding(values):
    assert masked(values[1:], DETECT) == ["to ***", None, "x"]
    inside = pa.StructArray.from_arrays([values], ["a"])
    assert masked(inside[1:], DETECT) == [{"a": "to ***"}, {"a": None}, {"a": "x"}]


@pytest.mark.parametrize("list_of", [pa.large_list, pa.list_view, pa.large_list_view, lambda item: pa.list_(item, 1)])
def test_detectors_and_patterns_look_into_any_kind_of_list(list_of):
    assert masked(pa.array(LISTS, list_of(pa.string()))[1:], DETECT) == [["to ***"], [None], ["x"]]
    entries = pa.array([[[("pin", 1234)]]], list_of(pa.map_(pa.string(), pa.int64())))
    assert masked(entries, {"field_pattern": "pin", "action": "redact"}) == [[{"pin": "***"}]]


def test_a_pattern_picks_a_key_that_the_schema_does_not_list():
    records = pa.array([[{"pin": 1234, "n": 1}]], pa.list_view(pa.struct({"pin": pa.int64(), "n": pa.int64()})))
    assert masked(records, {"field_pattern": "pin", "action": "redact"}) == [[{"pin": "***", "n": 1}]]


def test_a_type_with_no_text_in_it_stays_as_it_is():
    ids = pa.ExtensionArray.from_storage(pa.uuid(), pa.array([bytes(16)], pa.binary(16)))
    assert ValueMasker(None).values(ids, Scope.of_column("v", {}, (MaskRule(**DETECT),))) is ids


def test_a_finding_does_not_get_out_in_a_union(workspace):
    transforms = [{"derive": {"v": "union_value(text := replace(v, '@', ' '))"}}]
    load(workspace, [{"v": "kim@example.org"}, {"v": "x"}], masking=masks(DETECT), transforms=transforms)
    assert workspace.values("v") == ["***", "x"]


def test_a_new_column_of_a_vendors_type_is_screened(workspace):
    load(workspace, [{"id": 1}], "in.parquet", masking=masks(id="hash"))
    pq.write_table(pa.table({"id": range(4), "v": VENDORS_TEXT}), workspace.given("in.parquet"))
    assert "'v' looks personal" in workspace.stopped().stop.message
