"""What an import of lineage added, and the gaps that it left."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from faucet_dagster.cli.output.streams import complain

if TYPE_CHECKING:
    from faucet_dagster.lineage.graph.trace import DatasetGap
    from faucet_dagster.project.graph.tracing import Imported

MAX_GAPS_SHOWN = 20


def print_imported(imported: "Imported") -> None:
    counts = len(imported.jobs), imported.datasets, imported.edges, len(imported.gaps)
    print("Imported. Jobs: {:,}. Datasets: {:,}. Edges: {:,}. Gaps: {:,}.".format(*counts))


def print_gaps(gaps: Sequence["DatasetGap"]) -> None:
    for gap in gaps[:MAX_GAPS_SHOWN]:
        complain("gap", f"{gap.dataset} ({gap.job}): {gap.problem}. {gap.cure}")
    if len(gaps) > MAX_GAPS_SHOWN:
        complain("gap", f"and {len(gaps) - MAX_GAPS_SHOWN:,} more, which --json lists.")
