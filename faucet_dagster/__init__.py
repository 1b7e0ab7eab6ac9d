"""Governed data movement as Dagster assets.

Each name is imported when it is first used, so that importing the package loads neither Dagster nor any driver.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faucet_dagster.adoption.doctor.checkup import diagnose as diagnose
    from faucet_dagster.adoption.init.dbt import create_dbt_project as create_dbt_project
    from faucet_dagster.adoption.init.draft import draft_pipeline as draft_pipeline
    from faucet_dagster.adoption.init.project import create_project as create_project
    from faucet_dagster.adoption.plan.planning import plan_pipeline as plan_pipeline
    from faucet_dagster.adoption.plan.showing import format_plan as format_plan
    from faucet_dagster.adoption.validation import validate_files as validate_files
    from faucet_dagster.assets.component import PipelinesComponent as PipelinesComponent
    from faucet_dagster.assets.definitions import (
        build_definitions as build_definitions,
        governed_asset as governed_asset,
    )
    from faucet_dagster.assets.governing import governed as governed, pipeline_of as pipeline_of
    from faucet_dagster.assets.holding.guard import guarded as guarded
    from faucet_dagster.blocks import define_pipeline as define_pipeline
    from faucet_dagster.connectors.protocol import Sink as Sink, Source as Source
    from faucet_dagster.core.errors import ConfigError as ConfigError, FaucetError as FaucetError
    from faucet_dagster.costs.billing import report_costs as report_costs
    from faucet_dagster.costs.comparison import compare_costs as compare_costs
    from faucet_dagster.costs.stale import stale_datasets as stale_datasets
    from faucet_dagster.engine.replay.review import EnvelopeFilter as EnvelopeFilter
    from faucet_dagster.engine.report import RunReport as RunReport
    from faucet_dagster.erasure.execution import (
        plan_erasure as plan_erasure,
        run_erasure as run_erasure,
        verify_erasure as verify_erasure,
    )
    from faucet_dagster.erasure.requests import (
        acknowledge_erasure as acknowledge_erasure,
        approve_erasure as approve_erasure,
        open_erasure as open_erasure,
    )
    from faucet_dagster.erasure.retention import apply_retention as apply_retention, plan_retention as plan_retention
    from faucet_dagster.erasure.status import erasure_requests as erasure_requests
    from faucet_dagster.impact.assessment import (
        decide_impact as decide_impact,
        verify_certificate as verify_certificate,
    )
    from faucet_dagster.impact.review import review_hold as review_hold
    from faucet_dagster.monitors.watch import monitor as monitor
    from faucet_dagster.policy.access import check_access as check_access
    from faucet_dagster.policy.granting import plan_access as plan_access
    from faucet_dagster.policy.reading import read_dataset as read_dataset
    from faucet_dagster.policy.scanning import scan_stores as scan_stores
    from faucet_dagster.project.contracts import (
        export_contract as export_contract,
        unenforced_terms as unenforced_terms,
    )
    from faucet_dagster.project.estate import Estate as Estate
    from faucet_dagster.project.graph.dbt_sources import dbt_sources as dbt_sources
    from faucet_dagster.project.graph.forwarding import replay_lineage as replay_lineage
    from faucet_dagster.project.graph.tracing import import_lineage as import_lineage, trace_column as trace_column
    from faucet_dagster.project.loading.files import load_pipeline as load_pipeline, load_pipelines as load_pipelines
    from faucet_dagster.project.pipeline import Pipeline as Pipeline
    from faucet_dagster.project.querying import query_ledger as query_ledger
    from faucet_dagster.project.runs.running import (
        accept_drift as accept_drift,
        discard_dlq as discard_dlq,
        inspect_dlq as inspect_dlq,
        replay_dlq as replay_dlq,
        run_pipeline as run_pipeline,
    )
    from faucet_dagster.project.schema.files import json_schema as json_schema
    from faucet_dagster.report.page import write_report as write_report

_PUBLIC = {
    "adoption.doctor.checkup": ["diagnose"],
    "adoption.init.dbt": ["create_dbt_project"],
    "adoption.init.draft": ["draft_pipeline"],
    "adoption.init.project": ["create_project"],
    "adoption.plan.planning": ["plan_pipeline"],
    "adoption.plan.showing": ["format_plan"],
    "adoption.validation": ["validate_files"],
    "assets.component": ["PipelinesComponent"],
    "assets.definitions": ["build_definitions", "governed_asset"],
    "assets.governing": ["governed", "pipeline_of"],
    "assets.holding.guard": ["guarded"],
    "blocks": ["define_pipeline"],
    "connectors.protocol": ["Sink", "Source"],
    "core.errors": ["ConfigError", "FaucetError"],
    "costs.billing": ["report_costs"],
    "costs.comparison": ["compare_costs"],
    "costs.stale": ["stale_datasets"],
    "engine.report": ["RunReport"],
    "engine.replay.review": ["EnvelopeFilter"],
    "erasure.requests": ["acknowledge_erasure", "approve_erasure", "open_erasure"],
    "erasure.retention": ["apply_retention", "plan_retention"],
    "erasure.status": ["erasure_requests"],
    "erasure.execution": ["plan_erasure", "run_erasure", "verify_erasure"],
    "impact.assessment": ["decide_impact", "verify_certificate"],
    "impact.review": ["review_hold"],
    "monitors.watch": ["monitor"],
    "policy.access": ["check_access"],
    "policy.granting": ["plan_access"],
    "policy.reading": ["read_dataset"],
    "policy.scanning": ["scan_stores"],
    "project.contracts": ["export_contract", "unenforced_terms"],
    "project.estate": ["Estate"],
    "project.graph.dbt_sources": ["dbt_sources"],
    "project.graph.forwarding": ["replay_lineage"],
    "project.loading.files": ["load_pipeline", "load_pipelines"],
    "project.pipeline": ["Pipeline"],
    "project.querying": ["query_ledger"],
    "project.runs.running": ["accept_drift", "discard_dlq", "inspect_dlq", "replay_dlq", "run_pipeline"],
    "project.graph.tracing": ["import_lineage", "trace_column"],
    "project.schema.files": ["json_schema"],
    "report.page": ["write_report"],
}
_MODULES = {name: module for module, names in _PUBLIC.items() for name in names}

if not TYPE_CHECKING:  # A type checker cannot read this, and goes by the imports above.
    __all__ = sorted(_MODULES)


def __dir__() -> list[str]:
    """Dagster finds the component by getting every name that is listed here, and that would import all the others."""
    return [*globals(), "PipelinesComponent"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
