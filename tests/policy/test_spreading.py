from hypothesis import given, settings, strategies as st

from faucet_dagster.lineage.graph.build import build_graph
from faucet_dagster.policy.claims import Claims
from faucet_dagster.policy.classification import settle
from faucet_dagster.policy.spreading import Basis, Claim, Removal
from tests.policy.project import evidence

FIELDS = [f"{dataset}.{column}" for dataset in "abcd" for column in "xy"]
fields, tags = st.sampled_from(FIELDS), st.sampled_from(["red", "blue"])
edges = st.lists(st.tuples(fields, fields, st.sampled_from(["identity", "aggregation", "window"])), max_size=14)
marks = st.lists(st.tuples(fields, tags), max_size=4)


def settled(edges, given_tags, removed):
    graph, _ = build_graph([evidence(*map(" ".join, edges), columns=FIELDS)], {})
    stated = [Claim(graph.field(field), tag, Basis.PROJECT) for field, tag in given_tags]
    removals = [Removal(graph.field(field), tag, "why", "who") for field, tag in removed]
    columns = settle(Claims(graph, stated, removals)).values()
    return {each.name: ({tag.name for tag in each.tags}, bool(each.unclassified)) for each in columns}


@settings(max_examples=80)
@given(edges, marks, marks, st.randoms(use_true_random=False))
def test_tags_reach_the_least_fixed_point_in_any_order_and_through_cycles(edges, given_tags, removed, random):
    expected = set(given_tags) - set(removed)
    for _ in FIELDS:
        reached = {(to, tag) for at, tag in expected for start, to, flow in edges if start == at and flow != "window"}
        expected |= reached - set(removed)

    found = settled(edges, given_tags, removed)

    assert {(name, tag) for name, (tags, _) in found.items() for tag in tags} == expected
    assert all(is_unclassified for tags, is_unclassified in found.values() if not tags)
    assert settled(*(random.sample(each, len(each)) for each in (edges, given_tags, removed))) == found
