"""What every sink does with loads: staged, given up, published twice, merged or refused."""

# mypy: allow-untyped-defs, allow-untyped-calls

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from faucet_dagster.connectors.conformance.sink_rows import AFTER, NO_ROWS, by
from faucet_dagster.connectors.conformance.target import needs
from faucet_dagster.connectors.protocol import Load, WriteMode
from faucet_dagster.core.errors import RunError


@pytest.mark.parametrize("prepared", [False, True])
@pytest.mark.parametrize("mode", AFTER)
def test_a_load_that_is_given_up_leaves_the_target_as_it_was(target, mode, prepared):
    target.load(target.first_mode, {"v": ["old"]})
    rows = pa.record_batch({"v": ["new"], "w": [1]})
    with target.sink().stage(Load("one", rows.schema, WriteMode(mode))) as staging:
        staging.write(rows)
        if prepared:
            staging.prepare()
    assert target.rows() == [{"v": "old"}]
    target.sink().release("one")
    assert (target.rows(), target.leftovers()) == ([{"v": "old"}], [])


@needs("creation")
def test_a_first_load_that_is_given_up_makes_no_target(target):
    target.sink().release(target.prepare("append", {"v": ["new"]}))
    assert (target.exists(), target.leftovers()) == (False, [])


@pytest.mark.parametrize("mode", AFTER)
def test_each_step_can_be_taken_again_by_a_new_sink(target, mode):
    target.load(target.first_mode, {"v": ["old"]})
    load_id = target.prepare(mode, {"v": ["new"]})
    assert not target.sink().is_published(load_id)
    for _ in range(2):
        target.sink().publish(load_id)
        assert target.sink().is_published(load_id)
    for _ in range(2):
        target.sink().release(load_id)
    assert (sorted(target.column("v"), reverse=True), target.leftovers()) == (AFTER[mode], [])


def test_two_prepared_appends_both_land(target):
    first, second = target.prepare("append", {"v": ["a"]}), target.prepare("append", {"v": ["b"], "w": ["x"]})
    target.sink().publish(second)
    assert not target.sink().is_published(first)
    target.sink().publish(first)
    assert [(row["v"], row.get("w")) for row in by(target, "v")] == [("a", None), ("b", "x")]


def test_an_empty_append_keeps_rows_that_came_meanwhile(target):
    empty = target.prepare("append", NO_ROWS)
    target.load("append", {"v": ["a"]})
    target.sink().publish(empty)
    assert (target.column("v"), target.sink().is_published(empty)) == (["a"], True)


@needs("races")
def test_writers_at_once_lose_no_row(target):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda value: target.load("append", {"v": [value]}), "abcdef"))
    assert (sorted(target.column("v")), target.leftovers()) == (list("abcdef"), [])


@needs("order")
def test_rows_keep_their_order(target):
    target.load("append", {"v": ["c", "a"]}, cut=1)
    target.load("append", {"v": ["b"]})
    assert target.column("v") == ["c", "a", "b"]


def test_a_sink_gives_a_source_that_reads_it_back(target):
    target.load("append", {"v": ["a", "b"]})
    source = target.sink().source()
    assert source.reads(target.sink().dataset)
    with source.open() as reader:
        assert sum(len(batch) for batch in reader.batches("run")) == 2


def test_kept_names_the_loads_that_were_not_released(target):
    target.prepare("append", {"v": ["a"]}, load_id="ab_1_t")
    target.sink().publish(target.prepare("append", {"v": ["b"]}, load_id="ab_2_t"))
    target.prepare("append", {"v": ["c"]}, load_id="abc_3_t")
    assert sorted(target.sink().kept("ab_")) == ["ab_1_t", "ab_2_t"]
    for load_id in ("ab_1_t", "ab_2_t"):
        target.sink().release(load_id)
    assert list(target.sink().kept("ab")) == ["abc_3_t"]


@needs("envelopes")
def test_a_dlq_can_be_rewritten_and_loses_no_row_that_came_meanwhile(target):
    if target.is_table:
        assert target.can("merge"), "a table needs write_mode: merge to be a DLQ, or else takes_envelopes = False"
        return
    target.load("append", {"v": ["a"]})
    rows = pa.record_batch({"v": ["A"]})
    with target.sink().stage(Load("one", rows.schema, WriteMode.REPLACE, rewrites=True)) as staging:
        staging.write(rows)
        target.load("append", {"v": ["b"]})
        staging.prepare()
    with pytest.raises(RunError, match="another run has committed"):
        target.sink().publish("one")
    assert sorted(target.column("v")) == ["a", "b"]


@needs("table", "merge")
def test_a_merge_replaces_the_rows_with_its_keys(target):
    target.load("merge", {"a": [1, 1, 1], "b": ["x", "y", "Y"], "v": ["p", "q", "r"], "gone": [1, 1, 1]}, ("a", "b"))
    target.load("merge", {"B": ["y", "y"], "a": [1, 2], "v": ["s", "t"]}, ("A", "b"))
    assert [tuple(row.values()) for row in by(target, "v")] == [
        (1, "x", "p", 1),
        (1, "Y", "r", 1),
        (1, "y", "s", None),
        (2, "y", "t", None),
    ]


@needs("table", "merge")
def test_a_merge_of_no_rows_changes_nothing(target):
    target.load("merge", {"v": ["old"]}, ("v",))
    target.load("merge", NO_ROWS, ("v",))
    assert (target.column("v"), target.leftovers()) == (["old"], [])


@needs("constraints")
@pytest.mark.parametrize("mode", ["append", "replace", "merge"])
def test_a_row_that_is_refused_stays_out_alone(target, mode):
    target.create_strict()
    assert target.sink().own_key() == ("id",)
    rows = {"id": [4711, 4712, 4713, 4714], "v": ["a", None, "c", None]}
    refused = target.offer(mode, rows, ("id",) if mode == "merge" else (), cut=3)
    assert list(refused) == [1, 3]
    assert all("'v'" in message and "471" not in message for message in refused.values())
    assert (by(target, "id"), target.leftovers()) == ([{"id": 4711, "v": "a"}, {"id": 4713, "v": "c"}], [])
