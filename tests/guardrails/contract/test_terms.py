import ipaddress

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings, strategies as st

from faucet_dagster import ConfigError
from faucet_dagster.core.types import JSON
from faucet_dagster.guardrails.contract.config import ContractConfig, Terms
from faucet_dagster.guardrails.contract.formats import TextFormat
from faucet_dagster.guardrails.contract.nested import broken_inside
from faucet_dagster.guardrails.contract.versions import differences, refuse_breaking_change


def contract(version="1", **terms):
    return ContractConfig.model_validate({"version": version, "fields": [{"name": "v", **terms}]})


def fits(text_format, *texts):
    return pc.match_substring_regex(pa.array(texts), TextFormat(text_format).pattern).to_pylist()


@pytest.mark.parametrize(
    ("text_format", "good", "bad"),
    [
        ("email", "å.b+c@d.example", "a@b@c.no"),
        ("uuid", "123E4567-e89b-12d3-a456-426614174000", "123e4567e89b12d3a456426614174000"),
        ("uri", "urn:isbn:1", "/a path"),
        ("hostname", "a-1.example.", "-a.example"),
        ("ipv4", "10.0.0.255", "10.0.0.256"),
        ("base64", "YWI=", "YWI"),
    ],
)
def test_a_format_holds_for_the_whole_text(text_format, good, bad):
    assert fits(text_format, good, bad, f"{good} ") == [True, False, False]


@pytest.mark.slow
@settings(max_examples=300)
@given(st.lists(st.sampled_from(["", "1", "1", "fe80", "1.2.3.4", "12345"]), min_size=2, max_size=9))
def test_ipv6_agrees_with_the_standard_library(groups):
    try:
        is_address = bool(ipaddress.IPv6Address(":".join(groups)))
    except ValueError:
        is_address = False
    assert fits("ipv6", ":".join(groups)) == [is_address]


KG = {"fields": [{"name": "kg", "type": "integer", "required": True, "max": 9}]}


@pytest.mark.parametrize(
    ("terms", "values", "broken"),
    [
        (KG, pa.array([{"KG": 1}, None, {"KG": None}, {"KG": 10}]), [False, False, True, True]),
        (KG, pa.array([{"other": 1}, None]), [True, False]),
        (KG, pa.array(['{"kg": 1}', '{"kg": "x"}', '{"kg": 1.5}', None], JSON), [False, True, True, False]),
        (KG, pa.array(["3", "[]"], JSON), [True, True]),
        (KG, pa.nulls(2), [False, False]),
        ({"items": KG}, pa.array([[{"kg": 10}], [], None, [{"kg": 1}, {"kg": 10}]])[1:], [False, False, True]),
        ({"items": {"type": "struct"}}, pa.array(['[{"a": 1}]', "[3]"], JSON), [False, True]),
        ({"items": {"type": "date", "required": True}}, pa.array([["2024-01-31"], ["x"], [None]]), [False, True, True]),
    ],
)
def test_a_value_is_broken_by_any_that_is_nested_in_it(terms, values, broken):
    assert broken_inside(Terms.model_validate(terms), values).to_pylist() == broken


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ({"min": 0}, {"exclusive_min": 0}, [("'v' has a tighter min (0 to 0 exclusive)", True)]),
        ({"exclusive_max": 5}, {"max": 5}, [("'v' has a looser max (5 exclusive to 5)", False)]),
        ({"min": 1}, {"min": "1.0", "exclusive_min": 0}, []),
        ({}, {"format": "uuid"}, [("'v' has a new format", True)]),
        ({"items": KG}, {"items": {}}, [("'v[].kg' was removed", True)]),
        ({}, {"fields": [{"name": "a"}]}, [("'v.a' is new and optional", False)]),
    ],
)
def test_differences_say_whether_they_break(old, new, found):
    assert [(str(each), each.breaks) for each in differences(contract(**old), contract(**new))] == found


@pytest.mark.parametrize(("old", "new", "cure"), [("1.2.3", "1.3.0", "2.0.0"), ("v0.2.0", "0.2.1+b", "0.3.0")])
def test_a_semantic_version_refuses_a_breaking_change_within_its_series(old, new, cure):
    with pytest.raises(ConfigError, match=f"Raise the version to {cure},"):
        refuse_breaking_change(contract(old), contract(new, required=True))
    for freed in ((old, cure), ("1.0.0-rc.1", "1.0.0"), ("1.1", "1.2")):
        refuse_breaking_change(contract(freed[0]), contract(freed[1], required=True))
