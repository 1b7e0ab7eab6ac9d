"""Times the spreading of tags over a large column graph.

python benchmarks/policy.py [DATASETS]
"""

import argparse
import time

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.lineage.evidence import Column, Flow, Gap
from faucet_dagster.lineage.graph.graph import ColumnGraph, Field, Link, Node, Step
from faucet_dagster.policy.claims import Claims
from faucet_dagster.policy.classification import settle
from faucet_dagster.policy.spreading import Basis, Claim

COLUMNS = tuple(Column(f"c{n}") for n in range(20))
TAGS = ("public", "pii.email", "pii.phone", "eu_only", "finance")


def tree(size: int) -> ColumnGraph:
    """Each dataset copies its parent's columns, and one in a hundred has a gap."""
    nodes = [Node(f"t{n}", (Dataset("", f"t{n}"),), COLUMNS, True, None, "", "", False) for n in range(size)]
    steps = []
    for n in range(1, size):
        links = tuple(Link(n // 2, each.name, each.name, Flow.IDENTITY, "", False) for each in COLUMNS)
        gaps = (Gap("unseen", "See it."),) if n % 100 == 0 else ()
        steps.append(Step(f"sql:{n}", "", "", n, (n // 2,), (n // 2,), links, gaps, ""))
    return ColumnGraph(nodes, steps)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", type=int, nargs="?", default=5000, help="(default: %(default)s)")
    graph = tree(parser.parse_args().datasets)
    stated = [Claim(Field(0, each.name), TAGS[n % len(TAGS)], Basis.PROJECT) for n, each in enumerate(COLUMNS)]
    start = time.process_time()
    columns = settle(Claims(graph, stated))
    print(f"{len(columns):,} columns, every one tagged: {time.process_time() - start:.2f} CPU seconds")
