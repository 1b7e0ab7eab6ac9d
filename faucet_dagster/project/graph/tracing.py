"""Adds to a project's column graph, takes from it, and follows it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from faucet_dagster.core.errors import ConfigError, suggestion
from faucet_dagster.lineage.evidence import Evidence
from faucet_dagster.lineage.graph.archive import current_evidence, import_evidence
from faucet_dagster.lineage.graph.graph import NAMING_JOB
from faucet_dagster.lineage.graph.trace import DatasetGap, Trace, gaps_in, trace
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.flushing import flush_after_load

_EDGES_LEFT_IN_SPOOL = 5000
"""Every reader of the ledger parses the whole spool."""


@dataclass(frozen=True)
class Imported:
    """What the graph now has from the `jobs` that were given."""

    jobs: list[str]
    datasets: int
    edges: int
    gaps: list[DatasetGap]


def import_lineage(estate: Estate, paths: Iterable[str | os.PathLike[str]], *, dialect: str | None = None) -> Imported:
    """Read SQL, dbt manifests and OpenLineage events, from files or whole folders. It takes all of them or none."""
    from faucet_dagster.lineage.importing.files import evidence_in

    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    earlier = [each for each in current_evidence(estate.ledger) if not each.is_empty]
    imported = add_evidence(estate, evidence_in([Path(path) for path in given], estate.folder, dialect, earlier))
    if imported.edges > _EDGES_LEFT_IN_SPOOL and flush_after_load(estate) is None:
        estate.graph()  # So that the next command finds the cache up to date.
    return imported


def trace_column(estate: Estate, field: str, *, upstream: bool = False) -> Trace:
    """Where the value of `DATASET.COLUMN` goes, or where it comes from."""
    graph = estate.graph()
    return trace(graph, graph.field(field), upstream=upstream)


def known_jobs(estate: Estate) -> dict[str, datetime]:
    """Each with when it was last observed."""
    return dict(sorted((each.job, each.observed_at) for each in current_evidence(estate.ledger) if not each.is_empty))


def forget_jobs(estate: Estate, jobs: Sequence[str]) -> None:
    """Take jobs that no longer run out of the graph. The ledger keeps what they were."""
    known = known_jobs(estate)
    for job in (job for job in jobs if job not in known):
        raise ConfigError(f"there is no job '{job}'. {suggestion(job, known) or 'List them with: lineage jobs'}")
    add_evidence(estate, [Evidence(job, max(known[job], datetime.now(UTC))) for job in jobs])


def add_evidence(estate: Estate, evidence: Sequence[Evidence]) -> Imported:
    graph = import_evidence(estate.ledger, evidence, estate.declared)
    jobs = dict.fromkeys(each.job for each in evidence if not each.is_empty)
    steps = [step for step in graph.steps if step.job in jobs]
    described = (description.dataset for each in evidence for description in each.descriptions)
    written = (table for each in evidence for statement in each.statements for table in statement.writes)
    nodes = {node for step in steps for node in (step.output, *step.sources)}
    nodes |= {node for dataset in (*described, *written) if (node := graph.node_of(dataset)) is not None}
    doubts = [step for node in nodes for step in graph.makers[node] if step.job == NAMING_JOB]
    gaps = [gap for step in (*steps, *doubts) for gap in gaps_in(graph, step)]
    return Imported(list(jobs), len(nodes), sum(len(step.links) for step in steps), list(dict.fromkeys(gaps)))
