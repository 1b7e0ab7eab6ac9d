from decimal import Decimal

import pyarrow as pa
import pytest

from faucet_dagster.core.batch import Batch
from faucet_dagster.core.errors import RunError
from faucet_dagster.guardrails.types.gathering import GATHERED_BYTES, gathered
from tests.workspace import end


def file_of(name, *values, column="n", more_parts=True):
    return Batch(pa.record_batch({column: list(values)}), part=name, more_parts=more_parts)


def rows_of(batches):
    return [batch.rows.column(0).to_pylist() for batch in batches]


def test_files_are_joined_while_their_columns_and_forms_are_the_same():
    files = [
        file_of("a", 1),
        file_of("b", 2, 3),
        file_of("other form", 4),
        file_of("c", 5),
        file_of("d", 6, column="m"),
    ]
    assert rows_of(gathered(files, lambda part: part == "other form")) == [[1, 2, 3], [4], [5], [6]]


def test_a_joined_batch_stays_small():
    files = [file_of(str(n), "x" * (GATHERED_BYTES * 3 // 10)) for n in range(7)]
    assert [len(batch) for batch in gathered(files, lambda part: None)] == [3, 3, 1]


def test_a_batch_of_a_stream_does_not_wait_for_the_next():
    stream = iter([file_of("", 1, more_parts=False), file_of("", 2, more_parts=False)])
    assert rows_of([next(gathered(stream, lambda part: None))]) == [[1]]
    assert rows_of(stream) == [[2]]


def test_the_files_before_a_broken_one_come_before_its_error():
    def files():
        yield file_of("a", 1)
        yield file_of("b", 2)
        raise RunError("c is broken")

    batches = gathered(files(), lambda part: None)
    assert rows_of([next(batches)]) == [[1, 2]]
    with pytest.raises(RunError, match="c is broken"):
        next(batches)


def test_small_files_keep_their_forms_their_names_and_the_places_of_their_bad_rows(workspace):
    workspace.write("in/a.csv", "id,total\n1,1.5\n2,2.5,x\n")
    workspace.write("in/b.csv", "id,total\n3,3.5,x\n4,4.5\n")
    workspace.write("in/c.csv", 'id,total\n5,"1.005,5"\n')
    workspace.define(end("csv", path="in", file_column="file"))
    workspace.run()
    assert [tuple(row.values()) for row in workspace.records()] == [
        (1, Decimal("1.5"), "in/a.csv"),
        (4, Decimal("4.5"), "in/b.csv"),
        (5, Decimal("1005.5"), "in/c.csv"),
    ]
    assert [(each["record_index"], each["error"]["message"][:16]) for each in workspace.envelopes()] == [
        (1, "in/a.csv, line 3"),
        (2, "in/b.csv, line 2"),
    ]
