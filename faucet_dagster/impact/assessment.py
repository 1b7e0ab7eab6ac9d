"""Impact, certificates and traces of a project, by the names that people use."""

import os
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from faucet_dagster.impact.certificate import (
    Verification,
    certify,
    findings,
    read_certificate,
    verify,
    write_certificate,
)
from faucet_dagster.impact.decisions import Decision, impact_of
from faucet_dagster.ledger.tables.certificates import CertificateRow
from faucet_dagster.project.blocks.review import CertificateConfig
from faucet_dagster.project.estate import Estate


class Assessment(NamedTuple):
    """What is `unplaced` is not known to be downstream, and has a gap that may hide an input."""

    decisions: list[Decision]
    unplaced: list[str]


def decide_impact(
    estate: Estate, fields: Sequence[str], *, certificate: str | os.PathLike[str] | None = None
) -> Assessment:
    """The `decisions` on each dataset downstream of each `DATASET.COLUMN`. `certificate` is a file for their proof."""
    graph = estate.graph()
    names = [fields] if isinstance(fields, str) else fields
    starts = list(dict.fromkeys(graph.field(name, rows_too=True) for name in names))
    impacts = [impact_of(graph, start) for start in starts]
    if certificate is not None:
        issued = certify(findings(graph, starts, impacts), signing_key(estate))
        write_certificate(Path(certificate), issued)
        estate.ledger.record([_row(issued)])
    covered = {node for start, each in zip(starts, impacts, strict=True) for node in (start.node, *each.decisions)}
    hiding = (step for step in graph.steps if any(gap.hides_inputs for gap in step.gaps))
    return Assessment(
        [decision for impact in impacts for decision in impact.decisions.values()],
        sorted({graph.nodes[step.output].label for step in hiding if step.output not in covered}),
    )


def verify_certificate(estate: Estate, path: str | os.PathLike[str]) -> Verification:
    """Derive a certificate again, from today's lineage."""
    certificate = read_certificate(Path(path))
    return verify(estate.graph(), certificate, signing_key(estate))


def signing_key(estate: Estate) -> str | None:
    return estate.resolved(CertificateConfig, "certificates").key


def _row(issued: Mapping[str, Any]) -> CertificateRow:
    return CertificateRow(
        hash=issued["hash"],
        fields=tuple(issued["fields"]),
        signed="signature" in issued,
        issued_at=datetime.now(UTC),
        body=msgspec.json.encode(issued).decode(),
    )
