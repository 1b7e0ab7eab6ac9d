import csv
import gzip
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from hypothesis import given, strategies as st

from faucet_dagster import FaucetError
from faucet_dagster.adoption.init import sample, terms
from faucet_dagster.adoption.init.yaml_text import flow

ODD = [
    "NO",
    "007",
    "null",
    "a: b",
    "x#y",
    "{z}",
    "it's",
    '"q"',
    "two\nlines",
    "c,d",
    "*",
    "${x}",
    "a b",
    "a-b",
    "年齢",
    "備考",
]


@pytest.mark.parametrize(
    ("name", "content", "system"),
    [
        ("in.tsv", "id\tn\n1\t5\n", "csv"),
        ("in.csv.gz", gzip.compress(b"id,n\n1,5\n"), "csv"),
        ("in.ndjson", '{"id": 1, "n": 5}\n', "jsonl"),
        ("export", '[{"id": 1, "n": 5}]', "json"),
        ("in.json", '{"meta": {"n": 1}, "result": {"orders": [{"id": 1, "n": 5}]}}', "json"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 10 else "",
)
def test_a_file_is_told_by_its_content(drafted, name, content, system):
    found = drafted(name, content)
    assert (found.pipeline["source"]["type"], found.types) == (system, {"id": "integer", "n": "integer"})


def test_one_record_with_a_list_in_it_is_no_envelope(drafted):
    assert drafted("in.json", json.dumps({"id": 7, "lines": [{"n": 1}]})).types == {"id": "integer", "lines": "list"}


def test_a_sheet_is_picked_as_a_table_is(drafted, workspace):
    book = openpyxl.Workbook()
    for sheet, rows in ((book.active, [["a"], [1]]), (book.create_sheet("Staff"), [["Zed Quixote", 34], ["Bo", 51]])):
        for row in rows:
            sheet.append(row)
    book.save(workspace.given("in.xlsx"))
    with pytest.raises(FaucetError, match="--set sheet=VALUE"):
        drafted("in.xlsx")
    assert [row["column_2"] for row in drafted("in.xlsx", table="Staff").load()] == [34, 51]


def test_the_output_stays_out_of_a_glob_that_would_read_it(drafted, workspace):
    pq.write_table(pa.table({"n": [1]}), workspace.given("a/in.parquet"))
    found = drafted("**/*.parquet")
    assert found.load() == found.load() == [{"n": 1}]


def test_odd_names_and_values_come_through_unchanged(drafted):
    text = io.StringIO()
    csv.writer(text).writerows([["id", *ODD], [1, *["007"] * len(ODD)], [2, *["NO"] * len(ODD)]])
    found = drafted("in.csv", text.getvalue())
    assert found.load() == [{"id": 1} | dict.fromkeys(ODD, "007"), {"id": 2} | dict.fromkeys(ODD, "NO")]
    assert [name for name in ODD if name not in found.fields] == ["${x}", "a-b"]


def test_a_personal_column_that_no_file_can_name_is_masked_by_a_pattern(drafted, workspace):
    assert len(drafted("in.jsonl", [{"${surname}": "Okafor", "a.b": {"c.phone": "x123"}}]).load()) == 1
    assert workspace.leaks("Okafor", "x123") == []


@given(st.text())
def test_any_text_is_spelt_so_that_it_reads_back(text):
    assert yaml.safe_load(flow({"name": text})) == {"name": text}


@pytest.mark.parametrize(
    "content",
    [
        "1,ann@example.com,Quixote\n2,bo@example.com,Ngata\n",
        "Zed Quixote,34\nYara Ngata,51\n",
        "Zed Quixote,Lupus\nYara Ngata,Asthma\n",
        "Maria Quixote,unknown\nYara Ngata,51\n",
        "Zed Quixote,Sales Team\nMaria Ngata,Support Team\n",
        "quixote,lupus\nngata,lupus\n",
        "Zed Quixote,Oslo,Oslo\nYara Ngata,Rome,Rome\n",
    ],
)
def test_a_header_that_is_data_is_loaded_and_not_printed(drafted, content):
    found = drafted("in.csv", content)
    assert "uixote" not in found.text + "".join(found.draft.warnings)
    assert len(found.load()) == 2


@pytest.mark.parametrize("header", ["First Name,Home Town", "fruit,shade", "Product,Maker"])
def test_a_header_above_nothing_but_words_is_kept(drafted, header):
    assert list(drafted("in.csv", f"{header}\nZed,Oslo\nYara,Rome\n").fields) == header.split(",")


def test_a_doubted_header_can_be_vouched_for(drafted):
    assert list(drafted("in.csv", "Fruit,Shade\nApple,Red\n", options={"header_row": 1}).fields) == ["Fruit", "Shade"]


def test_repeated_names_are_told_apart(drafted):
    assert drafted("in.csv", "id,n,N\n1,2,3\n").load() == [{"id": 1, "n": 2, "N_3": 3}]


@pytest.mark.parametrize(("name", "content"), [("in.csv", ""), ("in.csv", "id,email\n"), ("in.json", "[]")])
def test_an_empty_input_gives_a_pipeline_that_runs_and_a_warning(drafted, name, content):
    found = drafted(name, content)
    assert (found.load(), found.draft.warnings[0][:21]) == ([], "The input has no rows")


def test_an_input_with_no_readable_record_is_refused(drafted):
    with pytest.raises(FaucetError, match="none of its records"):
        drafted("in.json", "[1, 2]")


def test_a_header_alone_is_enough_to_mask_by_name(drafted):
    assert drafted("in.csv", "id,email\n").masks == {"email": "hash"}


def test_next_weeks_ordinary_rows_pass(drafted, workspace):
    found = drafted(
        "orders.csv", "order_id,qty,price,rate,status,day\n1,2,10,0.5,new,25/03/2024\n2,1,5,1.5,new,26/03/2024\n"
    )
    assert found.fields["order_id"] == {"name": "order_id", "type": "integer", "required": True}
    found.load()
    workspace.write("orders.csv", "order_id,qty,price,rate,status,day\n3,900,9.99,12345.125,lost,01/04/2024\n4,,,,,\n")
    report = workspace.run()
    assert (report.rows.written, [check.name for check in report.checks if not check.passed]) == (2, [])


def test_a_column_that_repeats_or_lacks_values_is_no_key(drafted):
    assert "required" not in drafted("in.csv", "id,n\n1,1\n1,2\n").fields["id"]
    assert "required" not in drafted("in.csv", "id,n\n1,1\n,2\n").fields["id"]


def test_the_start_of_a_big_input_declares_nothing_that_the_rest_could_break(drafted, monkeypatch):
    monkeypatch.setattr(sample, "MAX_BYTES", 1)
    for name in ("a", "b"):
        drafted(f"parts/{name}.csv", "id,n,note\n1,2,x\n")
    drafted("parts/c.csv", "id,n,note\n,unknown,y\n")
    found = drafted("parts")
    assert (found.types, "from the first 1 rows" in found.text) == ({"id": None, "n": None, "note": "string"}, True)
    assert len(found.load()) == 3


def test_columns_past_the_contracts_limit_are_loaded_too(drafted, monkeypatch):
    monkeypatch.setattr(terms, "MAX_FIELDS", 2)
    found = drafted("in.csv", ",".join(f"c{n}" for n in range(3)) + "\n" + ",".join(["1"] * 3) + "\n")
    assert (len(found.fields), len(found.load()[0])) == (2, 3)
