"""What an auditor asks of a run or a decision, and only the pipeline's settings and this process can tell."""

import logging
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec

from faucet_dagster.core.errors import FaucetError
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.state_changes import key_fingerprint
from faucet_dagster.ledger.observer import LedgerObserver
from faucet_dagster.ledger.tables.audit import AuditEntry
from faucet_dagster.ledger.tables.runs import KILLED, RunRow
from faucet_dagster.lineage.facets import VERSION
from faucet_dagster.project.approvals import current_user
from faucet_dagster.project.pipeline import Pipeline


def ledger_observer(pipeline: Pipeline, job: Job, kind: str, dagster_run_id: str | None) -> LedgerObserver:
    contract = job.written.contract
    known = RunRow(
        run_id="",
        pipeline=pipeline.name,
        status=KILLED,
        started_at=datetime.now(UTC),
        kind=kind,
        config_hash=pipeline.revision,
        contract_version=contract.version if contract else None,
        masks=tuple(_masks(job)),
        key_fingerprint=key_fingerprint(job.config),
        environment=pipeline.environment,
        run_by=current_user(),
        dagster_run_id=dagster_run_id,
        product_version=VERSION,
    )
    return LedgerObserver(pipeline.estate.ledger, known, job.store.seen_path)


def record_decision(pipeline: Pipeline, action: str, topic: str, *, by: str, reason: str, details: object) -> None:
    """Adds a decision to the audit log. It has taken effect by now, so a failure only warns."""
    entry = AuditEntry(
        entry_id=str(uuid.uuid4()),
        action=action,
        topic=topic,
        subject=pipeline.label,
        decided_by=by,
        reason=reason.strip(),
        decided_at=datetime.now(UTC),
        details=msgspec.json.encode(details).decode(),
    )
    try:
        pipeline.estate.ledger.record([entry])
    except FaucetError as error:
        logging.getLogger("faucet_dagster").warning("the %s is done, and was not recorded: %s", action, error.message)


def _masks(job: Job) -> Iterator[str]:
    """The masks that the rules ask for. A run that gets far enough reports the columns that they reached."""
    for rule in job.written.masking.rules if job.written.masking else ():
        for picked in [f"detect:{each}" for each in rule.detect] or [str(rule.field or rule.field_pattern)]:
            yield f"{picked}:{rule.action}"
