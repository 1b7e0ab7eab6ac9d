import pytest

from faucet_dagster import ConfigError
from tests.workspace import end, masks

DLT = end("dlt", destination="postgres", dataset="d", table="t", write_mode="replace")
REGIONS = {"type": "static", "values": ["eu", "us"], "column": "region"}
DAYS = {"type": "daily", "start": "2025-03-01", "column": "day"}
TABLE = end("sqlite", path="out.db", table="t", write_mode="replace")


@pytest.mark.parametrize(
    ("partitions", "blocks", "message"),
    [
        (None, {"source": "${partition}.csv"}, r"source.config.path: there are no partitions"),
        (REGIONS, {"sink": "out.jsonl"}, r"overwrite one another's file. Put \$\{partition\} into the path"),
        (DAYS, {"sink": "${partition.start:%m-%d}.jsonl"}, "overwrite one another's file"),
        (REGIONS, {"sink": end("sqlite", path="o.db", table="t", write_mode="append")}, "append its rows twice"),
        (REGIONS, {"dlq": "${partition}.jsonl"}, "a partition cannot stand here"),
        (REGIONS, {"source": "${partition.start}.csv"}, "a static partition has no start"),
        (REGIONS, {"source": "${partition.begin}.csv"}, r"Write \$\{partition\}, "),
        (REGIONS | {"values": ["eu", "../us"]}, {"source": "${partition}.csv"}, "goes into a path, and so may not"),
        (REGIONS | {"values": ["eu", "EU"]}, {}, "there twice"),
        (REGIONS | {"values": ["a\\"]}, {}, "no backslash"),
        (REGIONS | {"column": None}, {}, "a column must tell which they are"),
        (REGIONS | {"column": None}, {"sink": "${partition}.jsonl"}, "would load the whole input"),
        (REGIONS | {"size": 3}, {}, "static partitions have no size"),
        (DAYS | {"type": "monthly", "start": "2025-03-02"}, {}, "a month's first day"),
        (DAYS | {"start": "yesterday"}, {}, "write a date"),
        (REGIONS, {"sink": DLT}, "'dlt' cannot replace one"),
        ({"type": "range", "start": 0, "end": 10**9, "size": 1}, {}, "1 to 10,000 ranges"),
    ],
)
def test_what_is_unsafe_is_refused_at_load(workspace, partitions, blocks, message):
    workspace.define(**{"sink": TABLE} | blocks, asset=partitions and {"partitions": partitions})
    with pytest.raises(ConfigError, match=message):
        workspace.pipeline()


def test_a_masked_column_tells_no_partition(workspace):
    workspace.write("in.csv", "id,region\n1,eu\n")
    workspace.define(sink=TABLE, asset={"partitions": REGIONS}, masking=masks(region="hash"))
    assert "the partition's column 'region' is masked" in workspace.stopped(partition="eu").stop.message
