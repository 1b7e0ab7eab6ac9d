import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from faucet_dagster import FaucetError

CARDS = [4111111111111111, 5500005555555559, 4012888888881881]


def test_columns_are_masked_by_name_and_by_value(drafted, workspace):
    found = drafted(
        "in.csv",
        "id,c1,c2,c3,surname,dob,password,email_verified,plan\n"
        "1,ann@example.com,4111111111111111,Maria Okafor,Okafor,1980-02-03,hunter22,true,pro\n"
        "2,bo@example.com,5500005555555559,Zed Quixote,Quixote,1975-11-30,letmein1,false,free\n",
    )
    assert found.masks == dict.fromkeys(("c1", "c2", "c3", "surname", "dob"), "hash") | {"password": "redact"}
    assert found.pipeline["masking"]["key"] == "${env:MASK_KEY}"
    assert (found.types["c2"], found.types["dob"], found.types["email_verified"]) == ("string", "string", "boolean")
    assert [row["plan"] for row in found.load()] == ["pro", "free"]
    assert workspace.leaks("ann@example.com", "4111111111111111", "Okafor", "1980-02-03", "hunter22") == []


def test_no_value_is_printed_however_few_there_are(drafted):
    found = drafted("in.csv", "id,diagnosis,seen,ward\n" + "".join(f"{n},Lupus,2024-01-31,East\n" for n in range(50)))
    assert [value for value in ("Lupus", "2024", "East") if value in found.text] == []
    assert "{ name: diagnosis, type: string }  # sensitive, and not masked" in found.text


def test_findings_inside_text_are_masked_and_the_text_stays(drafted, workspace):
    found = drafted("in.csv", "id,note\n1,write to ann@example.com today\n2,fine\n")
    first, second = (row["note"] for row in found.load())
    assert (first[:9], first[-6:], second) == ("write to ", " today", "fine")
    assert workspace.leaks("ann@example.com") == []


def test_text_with_street_addresses_or_personal_json_is_redacted(drafted):
    found = drafted("in.csv", 'id,note,extra\n1,leave at 12 Elm Street,"{""surname"": ""Okafor""}"\n2,fine,\n')
    assert found.masks == {"note": "redact", "extra": "redact"}


def test_a_plain_input_needs_no_key_and_is_guarded_against_what_comes_later(drafted, workspace, monkeypatch):
    monkeypatch.delenv("MASK_KEY")
    found = drafted("in.csv", "id,note\n1,fine\n")
    workspace.write("in.csv", "id,note\n2,ask ann@example.com\n")
    assert found.load() == [{"id": 2, "note": "ask ***"}]


@pytest.mark.parametrize("numbers", [pa.array(CARDS), pa.array(map(float, CARDS))], ids=["integer", "float"])
def test_cards_that_are_held_as_numbers_get_a_rule(drafted, workspace, numbers):
    pq.write_table(pa.table({"ref": numbers}), workspace.given("in.parquet"))
    assert drafted("in.parquet").masks == {"ref": "hash"}


def test_long_ids_that_pass_for_cards_by_chance_are_left_as_they_are(drafted):
    ids = [f"{4000000000000000 + n}" for n in range(40)]
    found = drafted("in.jsonl", [{"parcel": each} for each in ids])
    assert [row["parcel"] for row in found.load()] == ids


def test_a_rare_card_in_text_is_masked_also_beside_such_ids(drafted, workspace):
    notes = ["fine"] * 12_000
    notes[-3] = "paid with 4111 1111 1111 1111"
    rows = "".join(f"{4000000000000000 + n},{note}\n" for n, note in enumerate(notes))
    assert drafted("in.csv", f"parcel,note\n{rows}").load()[2]["parcel"] == 4000000000000002
    assert workspace.leaks("4111 1111 1111 1111") == []


def test_text_that_is_stored_as_bytes_is_judged_as_text(drafted, workspace):
    columns = {"a": [b"ann@example.com"], "b": [b"ask bo@example.com now"], "c": [b"\xff\x00"], "d": [b"fine"]}
    pq.write_table(pa.table(columns), workspace.given("in.parquet"))
    found = drafted("in.parquet")
    assert (found.masks, found.load()[0]["c"]) == ({"a": "hash", "b": "redact"}, b"\xff\x00")
    assert workspace.leaks("ann@example.com", "bo@example.com") == []


def test_names_that_are_run_together_or_cut_short_are_known(drafted):
    personal = ["homephone", "workemail", "emailaddr", "contact_no", "cell", "cust_nm", "creditcardnumber", "Kunde"]
    names = [*personal, "cell_id", "contact_count", "social_channel", "zip"]
    found = drafted("in.jsonl", [dict.fromkeys(names, "zq")])
    assert list(found.masks) == personal
    assert "{ name: zip, type: string }  # sensitive, and not masked" in found.text


def test_a_column_of_ipv6_addresses_is_masked(drafted):
    found = drafted("in.csv", "peer,lap\n2001:db8::7:1,01:02:03:04\nfe80:0:0:0:1:2:3:4,01:02:03:05\n")
    assert found.masks == {"peer": "hash"}


def test_nested_fields_are_masked_through_lists_and_under_rare_keys(drafted, workspace):
    records = [{"id": n, "buyer": {"email": "a@example.com", "tier": 1}, "pay": [{"ref": CARDS[n]}]} for n in range(3)]
    records[2]["buyer"]["last_name"] = "Okafor"
    found = drafted("in.jsonl", records)
    assert found.masks == {"buyer.email": "hash", "pay.ref": "hash", "^last_name$": "hash"}
    assert found.load()[0]["buyer"]["tier"] == 1
    assert workspace.leaks("a@example.com", "Okafor", *map(str, CARDS)) == []


def test_keys_that_came_with_the_data_are_not_printed(drafted, workspace):
    records = [{"by": {f"{user}@example.com": 1}, "of": {user: {"phone": "x1"}}} for user in ("zq1", "zq2", "zq3")]
    found = drafted("in.jsonl", records)
    assert found.masks == {"by": "redact", "^phone$": "hash"}
    assert "zq1" not in found.text
    assert len(found.load()) == 3
    assert workspace.leaks("zq1@example.com") == []


def test_the_keys_of_a_lone_object_are_not_printed_either(drafted, workspace):
    found = drafted("in.jsonl", [{"id": 1, "users": {"zq1": {"phone": "x1"}}, "by": {"zq2": "ann@example.com"}}])
    assert found.masks == {"by": "redact", "^phone$": "hash"}
    assert (len(found.load()), workspace.leaks("ann@example.com", '"x1"')) == (1, [])


def test_a_typed_map_is_masked_by_its_keys(drafted, workspace):
    maps = pa.array([[("surname", "Okafor")], [("size", "L")], [("size", "M")]], pa.map_(pa.string(), pa.string()))
    pq.write_table(pa.table({"traits": maps}), workspace.given("in.parquet"))
    assert len(drafted("in.parquet").load()) == 3
    assert workspace.leaks("Okafor") == []


def test_records_that_are_keyed_by_addresses_are_refused_without_showing_one(drafted):
    with pytest.raises(FaucetError, match="named like a personal value") as refusal:
        drafted("in.json", json.dumps({"ann@example.com": {"n": 1}}))
    assert "ann@" not in refusal.value.message


@pytest.mark.parametrize(
    ("file", "content", "masked"),
    [
        ("products.csv", "id,name,brand,color\n1,Anna Dress,Calvin Klein,Ruby\n", []),
        ("export.csv", "id,name,price\n1,Desk Lamp,9.50\n", []),
        ("stores_2024.csv", "id,name,city\n1,Harbour,Charlotte\n", []),
        ("stores.csv", "id,name\n1,Maria Okafor\n", ["name"]),
        ("export.csv", "id,name\n1,Zq Xu\n", ["name"]),
        ("export.csv", "id,name,price,age\n1,Zq Xu,9.50,30\n", ["name"]),
        ("clinic_dataset.csv", "id,name\n1,Zq Xu\n", ["name"]),
        ("customers_by_city.csv", "id,name,star_of_the_month\n1,Zq Xu,Maria Okafor\n", ["name", "star_of_the_month"]),
    ],
)
def test_a_name_is_left_clear_only_where_it_is_a_things(drafted, file, content, masked):
    assert list(drafted(file, content).masks) == masked


def test_a_nested_name_goes_by_what_holds_it(drafted):
    record = {"buyer": {"name": "Zq"}, "fields": {"name": "Xu"}, "line_items": [{"name": "Lamp"}], "job": {"name": "a"}}
    assert list(drafted("in.jsonl", [record, record]).masks) == ["buyer.name", "fields.name"]


def test_what_only_tells_about_a_personal_value_is_left_clear(drafted):
    clear = ["email_sent_at", "phone_type", "address_id", "is_mobile", "password_changed_at", "birth_rate"]
    personal = ["birth_date", "born_on", "tax_id", "WhatsApp", "last", "bank_account", "imei", "beneficiary"]
    found = drafted("in.jsonl", [dict.fromkeys(clear + personal, "zq") | {"email_status": "ann@example.com"}])
    assert list(found.masks) == [*personal, "email_status"]
    assert "{ name: phone_type, type: string }  # not masked, as it seems to identify nobody" in found.text


def test_a_rare_ip_address_in_text_is_masked_also_beside_versions(drafted, workspace):
    notes = ["fine"] * 12_000
    notes[-3] = "seen from 203.0.113.9"
    found = drafted("in.csv", "app_version,note\n" + "".join(f"10.2.0.1,{note}\n" for note in notes))
    assert (found.masks, len(found.load()), workspace.leaks("203.0.113.9")) == ({}, 12_000, [])


def test_versions_land_as_they_are(drafted):
    found = drafted("in.csv", "app_version,user_agent\n10.2.0.1,Chrome/120.0.0.0 Safari/537.36\n")
    assert found.load() == [{"app_version": "10.2.0.1", "user_agent": "Chrome/120.0.0.0 Safari/537.36"}]
