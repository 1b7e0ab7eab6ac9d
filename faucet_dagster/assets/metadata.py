"""A report as the metadata of Dagster's events. Users' text goes in tables, which Dagster shows as it is."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import pyarrow as pa
from dagster import MetadataValue, TableColumn, TableColumnDep, TableColumnLineage, TableRecord, TableSchema

from faucet_dagster.assets.graph import Node
from faucet_dagster.core.types import type_name
from faucet_dagster.engine.replay.replaying import ReplayReport
from faucet_dagster.engine.replay.review import Inspection
from faucet_dagster.engine.report import RunReport

MAX_PREVIEW_CHARACTERS = 500
# Dagster wraps a cell only at spaces, so a whole hash would push the table off the page.
_HASH = re.compile(r'"([0-9a-f]{12})[0-9a-f]{52}"')

Metadata = dict[str, Any]


def target_metadata(node: Node, report: RunReport) -> Metadata:
    metadata: Metadata = {"dagster/row_count": report.rows.written}
    metadata |= _balance(report)
    metadata |= _findings(report)
    metadata |= _table("masked", map(asdict, report.masked))
    if report.output_schema is not None:
        metadata["dagster/column_schema"] = _schema(report.output_schema, report)
    if lineage := _lineage(node, report):
        metadata["dagster/column_lineage"] = TableColumnLineage(lineage)
    if report.contract_version:
        metadata["contract_version"] = report.contract_version
    return metadata


def quarantine_metadata(report: RunReport) -> Metadata:
    return {
        "dagster/row_count": report.rows.quarantined,
        **{f"reason_{reason}": count for reason, count in report.quarantined_by_reason.items()},
        **_table("preview", map(_preview, report.quarantine_preview)),
        "pipeline_run_id": report.run_id,
    }


def stop_metadata(report: RunReport) -> Metadata:
    """What its checkpoints committed stays in the target."""
    has_committed = report.rolled_back < report.rows.read
    rows = _balance(report) if has_committed else {}
    return {"status": report.status.value, **rows, "rows_rolled_back": report.rolled_back, **_findings(report)}


def open_metadata(found: Inspection) -> Metadata:
    groups = (
        {"open": g.envelopes, "reason": g.reason, "failed": ", ".join(g.checks) or g.message} for g in found.groups
    )
    return {
        "open": found.open,
        **_table("open_by_check", groups),
        **{f"open_{reason}": count for reason, count in found.by_reason.items()},
    }


def replay_metadata(report: ReplayReport) -> Metadata:
    lists = {"failed again": report.failed_again, "cannot be replayed": report.not_replayable}
    left = ({"open": each.envelopes, "outcome": fate, "why": each.why} for fate in lists for each in lists[fate])
    closed = {"replay_written": report.written, "replay_filtered": report.filtered}
    closed |= {"replay_suppressed": report.suppressed, "replay_superseded": report.superseded}
    return {**closed, **_table("replay_left_open", left)}


def _balance(report: RunReport) -> Metadata:
    return {f"rows_{fate}": count for fate, count in asdict(report.rows).items()}


def _findings(report: RunReport) -> Metadata:
    drift = ({"kind": d.kind.value, "field": d.field, "safe": d.safe, "change": str(d)} for d in report.drift)
    sla = ({"sla": sla.kind.value, "met": sla.met, "result": sla.message} for sla in report.sla)
    return {
        "drift_count": len(report.drift),
        **_table("drift", drift),
        **_table("sla", sla),
        "pipeline_run_id": report.run_id,
    }


def _schema(schema: pa.Schema, report: RunReport) -> TableSchema:
    masks = {masked.field: f"Masked: {masked.action}" for masked in report.masked}
    return TableSchema([TableColumn(column.name, type_name(column.type), masks.get(column.name)) for column in schema])


def _lineage(node: Node, report: RunReport) -> dict[str, list[TableColumnDep]]:
    """Dagster has no word for a column that only filters, so such edges are left out."""
    sources: dict[str, dict[TableColumnDep, None]] = defaultdict(dict)
    for edge in report.edges:
        if edge.target is not None:
            for key in node.origins(edge.source.dataset, report.inputs):
                sources[edge.target][TableColumnDep(key, edge.source.name)] = None
    return {column: list(deps) for column, deps in sources.items()}


def _preview(envelope: Mapping[str, Any]) -> dict[str, Any]:
    payload = envelope["payload"]
    text = payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False, default=str)
    text = _HASH.sub(r'"\1…"', text)
    return {
        "record": envelope["record_index"],
        "reason": str(envelope["reason"]),
        "failed": ", ".join(envelope["checks"]) or envelope["error"]["message"],
        "payload": text if len(text) <= MAX_PREVIEW_CHARACTERS else f"{text[:MAX_PREVIEW_CHARACTERS]}…",
    }


def _table(label: str, rows: Iterable[Mapping[str, Any]]) -> Metadata:
    records = [TableRecord(row) for row in rows]
    return {label: MetadataValue.table(records)} if records else {}
