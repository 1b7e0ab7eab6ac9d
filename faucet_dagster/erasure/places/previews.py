"""Dagster's event log, which has the first bad rows of each run as a preview."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from faucet_dagster.core.values.arrays import flags
from faucet_dagster.erasure.places.place import Finding, Place
from faucet_dagster.erasure.places.stores import StorePlace
from faucet_dagster.erasure.searches import read_texts
from faucet_dagster.erasure.status import Status
from faucet_dagster.ledger.tables.runs import RunRow
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.stores import DataStore

_RUNS_NAMED = 20


@dataclass(frozen=True, kw_only=True)
class PreviewPlace(Place):
    """`runs` has Dagster's id for each of ours. An envelope that has lost its payload may have been the person's."""

    of: StorePlace
    runs: Mapping[str, str]

    @property
    def opens(self) -> DataStore:
        return self.of.store

    def look(self) -> Finding:
        search, found = self.of.search, set[str]()
        for batch, texts in read_texts(source, search.fields) if (source := self.of.store.source()) else ():
            may_be = search.rows_of(self.context.people, texts, batch.rows.num_rows) | flags(texts["payload"].is_null())
            found |= {each.partition(":")[0] for each in texts["id"].filter(pa.array(may_be)).to_pylist()}
        if not (runs := [theirs for ours, theirs in self.runs.items() if ours in found]):
            return Finding(Status.VERIFIED, 0)
        named = ", ".join(runs[:_RUNS_NAMED]) + (f" and {len(runs) - _RUNS_NAMED:,} more" * (len(runs) > _RUNS_NAMED))
        return Finding(
            Status.UNCHECKED,
            detail=f"delete the Dagster runs whose preview may show them: {named}",
            can_be_acknowledged=True,
        )


def dagster_runs(estate: Estate, pipelines: Sequence[Pipeline]) -> dict[str, str]:
    """The ids of the Dagster runs that quarantined rows, by our run's id."""
    names = ("run_id", "dagster_run_id", "rows_quarantined")
    runs = estate.ledger.columns(RunRow, names, {"pipeline": [each.name for each in pipelines]}).to_pylist()
    return {run["run_id"]: run["dagster_run_id"] for run in runs if run["dagster_run_id"] and run["rows_quarantined"]}
