import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from faucet_dagster.connectors.removers import remover_of
from faucet_dagster.connectors.removing.removal import Removal
from faucet_dagster.core.errors import RunError
from tests.connectors.reading.outcome import source_of


def remove_ann(path, **options):
    def pick(texts, length):
        return np.array([name == "Ann" for name in texts.get("name", pa.nulls(length)).to_pylist()], bool)

    system = path.suffix[1:]
    return remover_of(system, source_of(path.parent, system, path=path.name, **options)).remove(Removal(["name"], pick))


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.jsonl", '[\n{"name": "Ann"},\n{"name": "Bo"}\n]\n', {}),
        ("a.jsonl", '{"data": [{"name": "Ann"}]}\n', {"records_path": "data"}),
        ("a.csv", 'id, name, town\n1, Ann, "Oslo, Norway"\n2, Bo, Rome\n', {}),
        ("a.csv", "a,b\n1,Ann\n2,Bo\n", {"header_row": 1, "columns": ["id", "name"]}),
    ],
)
def test_rows_that_a_rewrite_would_miss_are_not_counted_as_removed(tmp_path, name, content, options):
    (path := tmp_path / name).write_text(content)
    with pytest.raises(RunError, match=rf"cannot rewrite {name}: .* Remove the rows by other means"):
        remove_ann(path, **options)
    assert (path.read_text(), list(tmp_path.iterdir())) == (content, [path])


NAMES = pa.array(["ann@example.com", "bo@example.com"]).dictionary_encode()


@pytest.mark.parametrize(
    "nested",
    [pa.ListArray.from_arrays([0, 1, 2], NAMES), pa.StructArray.from_arrays([NAMES], ["email"])],
    ids=["list", "struct"],
)
def test_a_nested_parquet_dictionary_forgets_the_value(tmp_path, nested):
    pq.write_table(pa.table({"name": ["Ann", "Bo"], "v": nested}), path := tmp_path / "a.parquet", compression="none")
    schema = pq.read_schema(path)
    assert remove_ann(path) == 1
    assert (pq.read_schema(path), pq.read_table(path)["v"].to_pylist()) == (schema, nested.to_pylist()[1:])
    assert b"ann@example.com" not in path.read_bytes()
