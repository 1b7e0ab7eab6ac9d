import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.guardrails.cases import declassified
from tests.workspace import masks

DETECT = {"detect": "email", "action": "redact"}


def given(workspace, texts, masking):
    pq.write_table(pa.table({"v": pa.array(texts, pa.json_())}), workspace.given("in.parquet"))
    workspace.define("in.parquet", "out.parquet", masking=masking)


def masked(workspace, texts, masking):
    given(workspace, texts, masking)
    workspace.run()
    return workspace.values("v", "out.parquet")


def test_a_rule_finds_its_key_however_it_is_spelt_or_nested(workspace):
    cases = {
        '{ "a" : { "pin" : 123456, "pin": "abcdef" }, "n": 1.50 }': '{"a":{"pin":"**3456","pin":"**cdef"},"n":1.50}',
        '[{"\\u0061": [{"PIN": [true, null, "x\\"y,z}"]}]}]': '[{"a":[{"PIN":["****",null,"**y,z}"]}]}]',
        '{"a.pin": {"k": [1, {}]}, "pin": 7}': '{"a.pin":"********{}]}","pin":7}',
        '{"a": 7, "b": NaN}': '{"a":"***","b":NaN}',
        '{ "b" : "\\\\", "c": "{\\"a\\": 1}" }': '{ "b" : "\\\\", "c": "{\\"a\\": 1}" }',
        None: None,
    }
    assert masked(workspace, list(cases), masks(**{"v.a.pin": "partial"})) == list(cases.values())


def test_a_detector_reads_keys_too_and_spares_what_is_declassified(workspace):
    texts = ['{"desk": {"to": "a@b.org"}, "c@d.org": ["é e@f.org\\n"]}']
    assert masked(workspace, texts, declassified(masks(DETECT), "v.desk")) == [
        '{"desk":{"to":"a@b.org"},"***":["é ***\\n"]}'
    ]


@pytest.mark.parametrize("texts", [["kim@example.org"], ['["a@b.org', 'kim@example.org"]'], ['"kim@example.org", 1']])
def test_text_that_only_claims_to_be_json_stops_the_run(workspace, texts):
    given(workspace, texts, masks(DETECT))
    assert "not JSON" in workspace.stopped().stop.message
    assert workspace.leaks("kim@") == []


@pytest.mark.parametrize("depth", [501, 200_000])
def test_json_that_nests_too_deeply_to_be_read_stops_the_run(workspace, depth):
    given(workspace, ["[" * depth + '"kim@example.org"' + "]" * depth], masks(DETECT))
    assert "nests over 500 levels deep" in workspace.stopped().stop.message
