"""Asks, as a guarded step starts, which of its assets must wait, and puts the answer on the record."""

from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from dagster import AssetExecutionContext, AssetKey, AssetObservation, Failure

from faucet_dagster.assets.errors import result_or_error
from faucet_dagster.assets.graph import keys_of
from faucet_dagster.assets.holding.dbt_projects import only_buildable_tests
from faucet_dagster.assets.holding.lineage import refresh_lineage
from faucet_dagster.assets.holding.manifests import import_built
from faucet_dagster.assets.holding.marks import consumers, is_load
from faucet_dagster.assets.holding.partitions import partitions_of
from faucet_dagster.assets.holding.wrapping import AssetGraph, assets_in_run, assets_known
from faucet_dagster.core.errors import ConfigError, FaucetError
from faucet_dagster.core.markdown import verbatim
from faucet_dagster.impact.faults.recheck import settled_faults
from faucet_dagster.impact.hold_events import held, released, standing_holds
from faucet_dagster.impact.holds import Consumer, Hold, OpenCases
from faucet_dagster.ledger.tables.cases import HoldEvent
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.discovery import find_pipelines
from faucet_dagster.project.pipeline import Pipeline


@contextmanager
def case_gate(folder: Path, context: AssetExecutionContext) -> Iterator[Set[AssetKey]]:
    """Gives the step's assets that an open case holds. After a good step, it imports the SQL that dbt compiled."""
    held_keys = _hold(folder, context) if context.selected_asset_keys else set()
    with only_buildable_tests() if held_keys else nullcontext():
        yield held_keys
    failure = result_or_error(lambda: import_built(Estate.around(folder), context))
    if isinstance(failure, FaucetError):
        context.log.warning(f"The SQL that dbt compiled was not imported: {failure.message}")


def _hold(folder: Path, context: AssetExecutionContext) -> set[AssetKey]:
    holds = result_or_error(lambda: _decide(Estate.around(folder), context))
    if isinstance(holds, FaucetError):
        raise Failure(f"It does not run, as it cannot be told whether bad data reaches it: {holds.message}")
    for key, hold in holds.items():
        context.log.warning(f"{key.to_user_string()} is held. {hold}")
        context.log_event(_observation(key, hold))
    return {key for key in holds if key in context.selected_asset_keys}


def _decide(estate: Estate, context: AssetExecutionContext) -> dict[AssetKey, Hold]:
    """The step's assets that are held, and those of the run that Dagster will skip for them."""
    known, run = assets_known(context), assets_in_run(context)
    pipelines = [pipeline for pipeline in find_pipelines(estate.folder) if pipeline.home == estate.home]
    _refuse_other_projects(estate, pipelines, known, context.selected_asset_keys)
    refresh_lineage(estate, pipelines, known, context.instance)
    cases = OpenCases(estate, settled_faults(estate, pipelines, context.log.warning))
    standing = standing_holds(estate.ledger)
    by_key = {each.key: each for each in consumers(known)}
    for each in standing:
        by_key.setdefault(each.asset, Consumer(each.asset, each.guarded))
    waiting = cases.holds(list(by_key.values()))
    own = {key: hold for key in sorted(context.selected_asset_keys) if (hold := waiting.get(key.to_user_string()))}
    holds = own | {key: waiting.get(key.to_user_string(), hold) for key, hold in _skipped(run, own, context).items()}

    partitions, run_id = partitions_of(context.run.tags), context.run.run_id
    events = [held(by_key[key.to_user_string()], hold, partitions, run_id) for key, hold in holds.items()]
    let_through = _let_through(standing, context, holds.keys(), waiting)
    events += released(let_through, "It was asked for again, and nothing holds it.", run_id)
    for key in sorted(context.selected_asset_keys - holds.keys()):
        for concern in cases.concerns(key.to_user_string()) if by_key[key.to_user_string()].guarded else ():
            context.log.warning(f"{concern.asset} runs on an approval. {concern}")
    if events:
        estate.ledger.record(events)
    return holds


def _refuse_other_projects(
    estate: Estate, pipelines: Sequence[Pipeline], known: AssetGraph, step: Set[AssetKey]
) -> None:
    """A load of another project has its cases in another ledger, and this one would look clean."""
    above = {key for own in step for key in known.get_ancestor_asset_keys(own)}
    for key in sorted(above - {keys_of(pipeline)[0] for pipeline in pipelines}):
        if known.has(key) and is_load(known.get(key).metadata):
            problem = f"{key.to_user_string()} is loaded by a pipeline that is not of the project in {estate.folder}"
            raise ConfigError(f"{problem}. Give guarded that pipeline's project.")


def _skipped(run: AssetGraph, own: Mapping[AssetKey, Hold], context: AssetExecutionContext) -> dict[AssetKey, Hold]:
    """Dagster skips a whole step for one missing input, and so also assets that are not below a held one."""
    skipped, queue = dict(own), list(own)
    for key in queue:
        for child in sorted(run.get(key).child_keys & run.executable_asset_keys - context.selected_asset_keys):
            for each in sorted(run.get(child).assets_def.keys - skipped.keys() - context.selected_asset_keys):
                skipped[each] = replace(skipped[key], behind=skipped[key].behind or key.to_user_string())
                queue.append(each)
    return {key: hold for key, hold in skipped.items() if key not in own}


def _let_through(
    standing: Sequence[HoldEvent], context: AssetExecutionContext, skipped: Set[AssetKey], waiting: Mapping[str, Hold]
) -> Iterator[HoldEvent]:
    """The earlier holds that this run makes good: of the step's assets, and of those that follow with no gate.

    If it leaves out an asset by which the bad data came, the sensor still has that to rebuild.
    """
    known, run, partitions = assets_known(context), assets_in_run(context), partitions_of(context.run.tags)
    for hold in standing:
        key = AssetKey.from_user_string(hold.asset)
        runs = key in context.selected_asset_keys or (key in run.executable_asset_keys and not hold.guarded)
        is_free = key not in skipped and hold.asset not in waiting
        carriers = set(map(AssetKey.from_user_string, hold.through)) & known.materializable_asset_keys
        is_whole = carriers <= run.executable_asset_keys
        if runs and is_free and is_whole and (hold.partitions == partitions or not run.get(key).is_partitioned):
            yield hold


def _observation(key: AssetKey, hold: Hold) -> AssetObservation:
    paths = "; ".join(" → ".join(each.decision.path) for each in hold.concerns if each.decision.path)
    metadata = {"held": str(hold), "path": paths, "cases": ", ".join(each.case.id for each in hold.concerns)}
    summary = f"behind {verbatim(hold.behind)}" if hold.behind else f"for {verbatim(hold.concerns[0].decision.field)}"
    return AssetObservation(key, description=f"Held {summary}.", metadata=metadata)
