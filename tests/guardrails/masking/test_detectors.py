import pytest

from tests.guardrails.cases import column, declassified, every_format, hashed, load, nested_formats, rejected
from tests.workspace import masks, quality

FOUND = {
    "email": ["kim@example.org", "Kim.O'Neil+news@mail.example.co.uk", "søren@blåbær.example", "_x@a-b.example"],
    "card": [
        "4242424242424242",
        "4242 4242 4242 4242",
        "5555-5555-5555-4444",
        "3782 822463 10005",
        "6011111111111117",
        "2223003122003222",
        "4222222222222",
    ],
    "ssn": ["078-05-1120", "078 05 1120"],
    "phone": [
        "+1 202 555 0143",
        "+12025550143",
        "(202) 555-0143",
        "202-555-0143",
        "202.555.0143",
        "1-800-555-0143",
        "+1 (202) 555-0143",
        "+44 20 7946 0958",
        "020 7946 0958",
        "+47 412 34 567",
    ],
    "ipv4": ["192.0.2.1", "203.0.113.255", "0.0.0.0"],
    "iban": ["GB82WEST12345698765432", "GB82 WEST 1234 5698 7654 32", "de89370400440532013000", "NO93 8601 1117 947"],
}
SPARED = {
    "email": ["@kim", "3@4.50", "meet @ noon", "kim@"],
    "card": ["4242424242424241", "4242 4242 4242 4243", "424242424242", "0.4242424242424242", "20150913094800"],
    "ssn": ["2024-05-1120", "078-05-11200", "2024-05-11", "078051120"],
    "phone": ["2024-01-05", "2024-01-05T10:20:30+01:00", "1234567", "+12.5", "10.50", "01/02/2024 10:30", "192.0.2.1"],
    "ipv4": ["256.1.1.1", "1.2.3", "1.2.3.4.5", "1.2.3.400"],
    "iban": ["GB83WEST12345698765432", "DE89 3704 0044 0532 0130 01", "GB82WEST"],
}


def detecting(detect, action="redact"):
    return masks({"detect": detect, "action": action})


@pytest.mark.parametrize("detector", FOUND)
def test_a_detector_replaces_what_it_finds_and_nothing_else(workspace, detector):
    frames = ["{}", "see {}.", "<{0}>, or {0} today"]
    texts = [frame.format(found) for found in FOUND[detector] for frame in frames]
    load(workspace, column("note", texts + SPARED[detector]), masking=detecting(detector))
    assert (
        workspace.values("note") == [frame.format("***") for frame in frames] * len(FOUND[detector]) + SPARED[detector]
    )


def test_nothing_is_found_inside_a_uuid_or_a_hash(workspace):
    ids = [
        "53033190-7660-45b1-99e1-7b552e94525c",
        "B3D74D0D-0434-4861-A518-5787324BA1B1",
        "user_EB345421-AF64-4C3E-8064-19CC4862D576",
        "8C64685961392253481C9DEBE3F5101A48FE1109",
        "cb3086493051086641e8a5cf",
    ]
    others = [f"{ids[0]} 202-555-0143", f"{ids[4]}@example.org", "AD1200012030200359100100"]
    load(workspace, column("v", ids + others), masking=detecting(list(FOUND)))
    assert workspace.values("v") == [*ids, f"{ids[0]} ***", "***", "***"]


def test_a_finding_is_hashed_as_a_whole_value_would_be(workspace):
    load(workspace, [{"note": "ask kim@example.org now"}], masking=detecting("email", "hash"))
    assert workspace.values("note") == [f"ask {hashed('kim@example.org')} now"]


def test_each_detector_keeps_its_own_action(workspace):
    rules = masks({"detect": ["email", "ipv4"], "action": "redact"}, {"detect": "card", "action": "partial"})
    load(workspace, [{"note": "kim@example.org paid 4242424242424242 12/29 from 192.0.2.1:80"}], masking=rules)
    assert workspace.values("note") == ["*** paid ************4242 12/29 from ***:80"]


def test_a_column_of_card_numbers_is_not_read_as_integers(workspace):
    load(workspace, column("paid_with", ["4242424242424242", "17"]), "in.csv", masking=detecting("card"))
    assert workspace.records() == [{"id": 0, "paid_with": "***"}, {"id": 1, "paid_with": "17"}]


def test_a_card_in_a_column_accepted_as_integer_is_masked_in_its_envelope(workspace):
    load(workspace, column("ref", [5]), "in.csv", masking=detecting("card"))
    load(workspace, column("ref", [6, 4242424242424242]), "in.csv", masking=detecting("card"))
    assert [each["payload"] for each in workspace.envelopes()] == [{"id": 1, "ref": "***"}]


@nested_formats
def test_a_detector_looks_at_any_depth(workspace, source):
    load(workspace, [{"log": [{"to": ["cc kim@example.org"], "n": 1}]}], source, masking=detecting("email"))
    assert workspace.records() == [{"log": [{"to": ["cc ***"], "n": 1}]}]


def test_a_detector_reads_through_json_escapes_in_mixed_values(workspace):
    workspace.write("in.jsonl", '{"v": 1}\n{"v": {"to": "kim\\u0040example.org"}}\n{"v": "a\\nkim@example.org"}\n')
    workspace.define("in.jsonl", masking=detecting("email"))
    workspace.run()
    assert workspace.values("v") == [1, {"to": "***"}, "a\n***"]


@every_format
def test_envelopes_are_searched_too(workspace, source):
    records = [{"n": 1, "note": "fine"}, {"n": -1, "note": "from kim@example.org"}]
    load(workspace, records, source, masking=detecting("email"), quality=quality("n", {"gt": 0}))
    assert rejected(workspace) == [(1, "quality", ["n_gt"])]
    assert workspace.envelopes()[0]["payload"] == {"n": -1, "note": "from ***"}


def test_a_declassified_column_is_spared(workspace):
    record = {"helpdesk": "help@example.org", "note": "kim@example.org"}
    load(workspace, [record], masking=declassified(detecting("email"), "helpdesk"))
    assert workspace.records() == [{"helpdesk": "help@example.org", "note": "***"}]


def test_text_computed_from_a_finding_is_redacted_unless_it_is_found_again(workspace):
    derive = {"who": "split_part(note, '@', 1)", "loud": "upper(note)", "size": "length(note)"}
    load(
        workspace,
        [{"note": "to kim@example.org"}, {"note": "none"}],
        masking=detecting("email"),
        transforms=[{"derive": derive}],
    )
    assert workspace.records() == [
        {"note": "to ***", "who": "***", "loud": "TO ***", "size": 18},
        {"note": "none", "who": "none", "loud": "NONE", "size": 4},
    ]


@pytest.mark.parametrize(
    "transform",
    [
        {"derive": {"v": "string_split(v, '-')"}},
        {"derive": {"v": "{'head': v[:9], 'tail': v[10:]}"}},
        {"derive": {"v": "encode(v)"}},
    ],
)
def test_a_finding_does_not_get_out_in_another_type(workspace, transform):
    load(workspace, column("v", ["4242-4242-4242-4242", "1-2"]), masking=detecting("card"), transforms=[transform])
    assert [value is None for value in workspace.values("v")] == [True, False]


def test_no_finding_runs_from_one_value_into_the_next(workspace):
    halves = ["kim@", "example.org", "a@b 4242 4242", "4242 4242 a@b", "a@b 7", "078-05-1120", "9 a@b"]
    load(workspace, column("v", halves), masking=detecting(list(FOUND)))
    assert workspace.values("v") == [*halves[:5], "***", "9 a@b"]


def test_a_finding_is_cut_out_exactly_among_letters_of_any_width(workspace):
    texts = ["李 🙂 078\u201105\u20111120é", None, "é NO93\u00a08601\u00a01117\u00a0947 ü", "NO9386011117947e"]
    load(workspace, column("v", texts), masking=detecting(["ssn", "iban"], "partial"))
    assert workspace.values("v") == ["李 🙂 *******1120é", None, "é **************\u00a0947 ü", texts[3]]


def test_findings_that_overlap_in_part_are_redacted_as_one(workspace):
    texts = ["078 05 1120@example.org", "078-05-1120@example.org"]
    load(workspace, column("v", texts), masking=detecting(["ssn", "email"], "hash"))
    assert workspace.values("v") == ["***", hashed("078-05-1120@example.org")]


@pytest.mark.parametrize(
    ("detector", "text", "result"),
    [
        ("email", "पता राम@डाटामेल.भारत।", "पता ***।"),
        ("email", "<สมชาย@ตัวอย่าง.ไทย>", "<***>"),
        ("email", "o\u2019neil@example.org", "***"),
        ("email", "好" * 300 + "kim@example.org", "好" * 48 + "***"),
        ("iban", "账号DE89370400440532013000请", "账号***请"),
        ("iban", "DE89370400440532013000x", "DE89370400440532013000x"),
        ("card", "1.4242 4242 4242 4242", "1.***"),
        ("phone", "+12025550143 202 555 0144", "***"),
        ("phone", "020 7946 0958 020 7946 0959", "***"),
        ("phone", "202-555-0143 202-555-0144 123456", "*** *** 123456"),
    ],
    ids=lambda text: ascii(text[-24:]),
)
def test_neither_its_script_nor_what_stands_beside_it_hides_a_finding(workspace, detector, text, result):
    load(workspace, [{"v": text}], masking=detecting(detector))
    assert workspace.values("v") == [result]
