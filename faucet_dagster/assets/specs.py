"""A pipeline as Dagster's specs. They show the file as it was written, so no reference is ever resolved in them."""

import warnings
from datetime import timedelta

from dagster import AssetCheckSpec, AssetSpec, FreshnessPolicy, PreviewWarning

from faucet_dagster.assets.graph import Node
from faucet_dagster.connectors.config import SinkBlock, SourceBlock
from faucet_dagster.core.markdown import verbatim
from faucet_dagster.guardrails.check import Check, OnFailure
from faucet_dagster.guardrails.sla.config import MIN_ROWS_CHECK, VOLUME_CHECK, SlaConfig

SHORTEST_FRESHNESS_SECS = 60

_CONSEQUENCES = {
    OnFailure.QUARANTINE: "A row that fails is quarantined.",
    OnFailure.ABORT: "A failure aborts the run.",
    OnFailure.WARN: "A failure stops no row, and holds the guarded assets that it reaches.",
}


def target_spec(node: Node) -> AssetSpec:
    pipeline, config = node.pipeline, node.pipeline.config
    return AssetSpec(
        node.target,
        description=f"The good rows of {_place(config.source)}, in {_place(config.sink)}.",
        group_name=pipeline.asset.group,
        owners=pipeline.asset.owners,
        kinds=set(pipeline.asset.kinds) or {config.sink.type},
        code_version=node.revision,
        freshness_policy=_freshness(config.sla),
        metadata={"pipeline": pipeline.name, "write_mode": config.sink.config.write_mode.value}
        | ({"environment": pipeline.environment} if pipeline.environment else {}),
    )


def quarantine_spec(node: Node) -> AssetSpec | None:
    pipeline, dlq = node.pipeline, node.pipeline.config.dlq
    if node.quarantine is None or dlq is None:
        return None
    return AssetSpec(
        node.quarantine,
        description=f"The bad rows of {_place(pipeline.config.source)}, each with its reason, in {_place(dlq)}.",
        group_name=pipeline.asset.group,
        owners=pipeline.asset.owners,
        kinds={dlq.type},
        code_version=node.revision,
        metadata={"pipeline": pipeline.name},
    )


def input_spec(node: Node) -> AssetSpec:
    source = node.pipeline.config.source
    return AssetSpec(node.input, description=_place(source), group_name=node.pipeline.asset.group, kinds={source.type})


def check_specs(node: Node) -> list[AssetCheckSpec]:
    """None of them blocks: a bad row is already kept out, and an abort fails the step by itself."""
    config = node.pipeline.config
    descriptions = {check.name: _describe(check) for check in config.checks}
    if (floor := config.sla.min_rows_per_run) is not None:
        descriptions[MIN_ROWS_CHECK] = f"A run writes at least {floor:,} rows. A miss is only reported."
    if config.sla.volume:
        descriptions[VOLUME_CHECK] = "A run writes about as many rows as past runs did. A miss is only reported."
    with warnings.catch_warnings(action="ignore", category=PreviewWarning):
        return [
            AssetCheckSpec(name, asset=node.target, description=text, partitions_def=node.partitions)
            for name, text in descriptions.items()
        ]


def _describe(check: Check) -> str:
    share = f", for {float(check.threshold * 100):g}% of rows" if check.threshold < 1 else ""
    return f"{verbatim(check.description)}{share}. {_CONSEQUENCES[check.on_failure]}"


def _freshness(sla: SlaConfig) -> FreshnessPolicy | None:
    if sla.max_staleness_secs is None:
        return None
    return FreshnessPolicy.time_window(timedelta(seconds=max(sla.max_staleness_secs, SHORTEST_FRESHNESS_SECS)))


def _place(end: SourceBlock | SinkBlock) -> str:
    return verbatim(end.place)
