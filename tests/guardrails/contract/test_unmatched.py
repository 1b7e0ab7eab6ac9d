"""An optional field of the contract that matches no column is enforced on nothing, so a run warns of it."""

import pytest

from tests.guardrails.cases import contract, load, nested_formats
from tests.project.odcs.contracts import define, prop

ID, NOTE = {"name": "id"}, {"name": "note", "max_length": 3}


@pytest.mark.parametrize("source", ["in.csv", "in.jsonl"])
def test_a_typo_is_warned_of_in_every_run_with_the_nearest_column(workspace, source):
    for _ in range(2):
        report = load(workspace, [{"id": 1, "age": 2, "amount": -5}], source, contract=contract(ID, {"name": "amuont"}))
        [warning] = report.warnings
        assert warning.endswith(
            "pipeline.contract.fields[1].name: there is no column 'amuont', so this field is enforced on nothing. "
            "The nearest that the contract lacks is 'amount'. If that is it, correct the field's name, or rename the "
            "column with a transform."
        )


def test_data_under_an_odcs_propertys_logical_name_is_warned_of_at_its_physical_name(workspace):
    define(workspace, prop("id"), prop("email", "string", physicalName="eml_txt"), source="in.csv")
    workspace.write("in.csv", "id,email\n1,x\n")
    [warning] = workspace.run().warnings
    assert "c.odcs.yaml:12: schema[0].properties[1].physicalName: there is no column 'eml_txt'" in warning
    assert "is 'email'. If that is it, correct the property's physicalName" in warning


@nested_formats
def test_a_nested_field_is_looked_for_through_lists(workspace, source):
    lines = {"name": "lines", "items": {"fields": [{"name": "qtty", "min": 1}]}}
    [warning] = load(workspace, [{"lines": [{"qty": 0}]}], source, contract=contract(lines)).warnings
    assert "fields[0].items.fields[0].name: there is no column 'lines.qtty'" in warning
    assert "is 'lines.qty'" in warning


def test_a_column_that_a_transform_drops_is_warned_of(workspace):
    blocks = {"contract": contract(ID, NOTE), "transforms": [{"drop": "note"}]}
    [warning] = load(workspace, [{"id": 1, "note": "a"}], "in.csv", **blocks).warnings
    assert warning.endswith("Check the input and the transforms, or remove the field.")


@pytest.mark.parametrize(("record", "counts"), [({"id": 1}, [0, 0]), ({"id": 1, "city": "Oslo"}, [1, 0])])
def test_a_key_that_sparse_json_leaves_out_is_warned_of_once_at_most(workspace, record, counts):
    assert [len(load(workspace, [record], contract=contract(ID, NOTE)).warnings) for _ in range(2)] == counts


@pytest.mark.parametrize(("source", "on_drift"), [("in.csv", "warn"), ("in.csv", "evolve"), ("in.jsonl", "warn")])
def test_a_column_that_was_there_is_left_to_drift(workspace, source, on_drift):
    blocks = {"contract": contract(ID, NOTE), "drift": {"on_drift": on_drift}}
    load(workspace, [{"id": 1, "note": "a"}], source, **blocks)
    assert load(workspace, [{"id": 2, "notes": "b"}], source, **blocks).warnings == ()


def test_a_column_that_drift_keeps_out_is_left_to_drift(workspace):
    blocks = {"contract": contract(ID, NOTE), "drift": {"on_drift": "ignore"}}
    load(workspace, [{"id": 1}], "in.csv", **blocks)
    report = load(workspace, [{"id": 2, "note": "b"}], "in.csv", **blocks)
    assert (report.warnings, [str(each) for each in report.drift]) == ((), ["'note' was added"])


def test_a_run_that_stops_names_no_column_as_its_header_may_be_data(workspace):
    workspace.write("in.csv", "Zed Quixote,Oslo\nYara Ngata,Rome\n")
    workspace.define(contract=contract(ID | {"required": True}, NOTE, on_breach="abort"))
    assert workspace.stopped().warnings == ()


def test_ten_fields_are_named_and_the_rest_counted(workspace):
    fields = ({"name": f"c{number}"} for number in range(12))
    warnings = load(workspace, [{"id": 1}], "in.csv", contract=contract(*fields)).warnings
    assert (len(warnings), warnings[-1][-39:]) == (11, "further fields that match no column: 2.")
