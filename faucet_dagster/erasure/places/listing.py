"""Lists every place that an erasure concerns, in the order in which they are erased. It reads no store."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from faucet_dagster.core.errors import FaucetError
from faucet_dagster.core.identity import full_name
from faucet_dagster.erasure.holds import why_held
from faucet_dagster.erasure.places.place import Action, Expiring, Place, SearchContext
from faucet_dagster.erasure.places.previews import PreviewPlace, dagster_runs
from faucet_dagster.erasure.places.records import BookmarkPlace, ListPlace, SamplesPlace
from faucet_dagster.erasure.places.stores import HistoryPlace, QuarantinePlace, StorePlace
from faucet_dagster.erasure.reach import Reached
from faucet_dagster.erasure.searches import search_of
from faucet_dagster.guardrails.suppress.cells import is_among
from faucet_dagster.project.blocks.erasure import OnErase, Retention
from faucet_dagster.project.runs.running import committed_state
from faucet_dagster.project.stores import Role

SAMPLES = "ledger:samples"
_ACTIONS = {OnErase.DELETE: Action.DELETE, OnErase.REDACT: Action.REDACT, OnErase.ASK: Action.READ}
_BIGQUERY_KEEPS = timedelta(days=14)  # Up to seven days of time travel, and seven of fail-safe.


def places_of(context: SearchContext, doubts: Sequence[str], *, had_samples: bool) -> list[Place]:
    promise = "no load lets the person in again"
    places: list[Place] = [ListPlace(context=context, name="suppression", action=Action.SUPPRESS, reason=promise)]
    for reached in context.reach.datasets:
        places += (*_of_dataset(context, reached), *_of_other_keys(context, reached))
    places += _bookmarks(context)
    places.append(SamplesPlace(context=context, name=SAMPLES, action=Action.DELETE, had_some=had_samples))
    places += _copies(context)
    for number, doubt in enumerate(doubts, 1):
        places.append(Place(context=context, name=f"aliases:{number}", action=Action.ASK, reason=doubt))
    return places


def _copies(context: SearchContext) -> Iterator[Place]:
    config = context.estate.config.erasure
    for kind, copies in (("backup", config.backups), ("export", config.exports)):
        for name, copy in copies.items():
            shared: dict[str, Any] = {"context": context, "name": f"{kind}:{name}", "owner": copy.owner}
            if lasts := copy.expires_after:
                yield Expiring(**shared, action=Action.ASK, reason=f"kept for {lasts.days} days", lasts=lasts)
            else:
                yield Place(**shared, action=Action.ASK, reason=f"a declared {kind}")


def _of_dataset(context: SearchContext, reached: Reached) -> Iterator[Place]:
    store, declared, search = reached.store, reached.declared, search_of(context.reach, reached, context.masked_under)
    is_quarantine = store is not None and store.role is Role.QUARANTINE
    kept = _why_kept(declared.duty)
    held = why_held(declared) or (kept if is_quarantine else "")
    shared: dict[str, Any] = {"context": context, "owner": reached.owner, "address": full_name(reached.key)}
    columns = tuple(f"{each.kind}={each.field}" for each in search.identifiers)
    if store is None or not search.identifiers:
        reason = held or "; ".join(filter(None, [_why_unsearched(context, reached), *reached.gaps, kept]))
        yield Place(
            **shared, name=reached.name, action=Action.KEEP if held else Action.ASK, reason=reason, columns=columns
        )
        return
    action = Action.KEEP if held else _ACTIONS[declared.on_erase]
    action = Action.REDACT if is_quarantine and action is Action.DELETE else action
    place = (QuarantinePlace if is_quarantine else StorePlace)(
        **shared,
        name=reached.name,
        action=action,
        reason=held or kept or ("its owner erases it, and it is checked by reading" if action is Action.READ else ""),
        columns=(*columns, *declared.redact),
        reached=reached,
        store=store,
        search=search,
    )
    yield place
    if held:
        return
    if reached.gaps and not is_quarantine:
        yield Place(**shared, name=f"{reached.name}:gap", action=Action.ASK, reason="; ".join(reached.gaps))
    if is_quarantine and (runs := dagster_runs(context.estate, store.pipelines)):
        yield PreviewPlace(**shared, name=f"{reached.name}:dagster", action=Action.ASK, of=place, runs=runs)
    history = f"{reached.name}:history"
    if store.system == "iceberg":
        yield HistoryPlace(**shared, name=history, action=Action.EXPIRE, reason="its old snapshots", of=place)
    if store.system == "bigquery":
        yield Expiring(
            **shared, name=history, action=Action.ASK, reason="BigQuery's time travel", lasts=_BIGQUERY_KEEPS
        )


def _why_kept(duty: Retention | None) -> str:
    return f"kept for {duty.keep_for.days} days by {duty.column}: {duty.reason}" if duty and duty.keep_for else ""


def _why_unsearched(context: SearchContext, reached: Reached) -> str:
    if reached.why_no_identifier:
        return f"{reached.why_no_identifier}, and it has no identifier to find the person by"
    if not reached.identifiers:
        return "it may read any dataset"
    is_source = any(each.source == reached.key for each in context.reach.dataset_map.pipeline_routes.values())
    return "it is a source, which is only read" if is_source else "it has no `at`, so it is out of reach"


def _of_other_keys(context: SearchContext, reached: Reached) -> Iterator[Place]:
    """Hashes under a key that was not at hand when the request was opened cannot be told to be the person's."""
    if not (reached.store and reached.store.role is Role.TARGET and reached.identifiers):
        return
    for pipeline in reached.store.pipelines:
        state = pipeline.store.state()
        if state.commit is None and pipeline.config.masking:
            with suppress(FaucetError):
                state = committed_state(pipeline)
        if state.key_fingerprint not in (None, *context.masked_under):
            reason = "it was masked under a key that was not at hand when the request was opened"
            yield Place(
                context=context, name=f"{reached.name}:key", action=Action.ASK, reason=reason, owner=reached.owner
            )
            return


def _bookmarks(context: SearchContext) -> Iterator[Place]:
    reach = context.reach
    for pipeline in (each for each in reach.dataset_map.pipelines if each.config.source.config.cursor):
        route, cursor = reach.dataset_map.pipeline_routes.get(pipeline.name), str(pipeline.config.source.config.cursor)
        identifiers = reach.identifiers(route.source if route else pipeline.ends().sink.dataset)
        if identifier := next((each for each in identifiers if is_among(each.field, [cursor])), None):
            kind, field = identifier
            name, columns = f"{pipeline.name}:bookmark", (f"{kind}={field}",)
            yield BookmarkPlace(
                context=context, name=name, action=Action.ASK, columns=columns, pipeline=pipeline, kind=kind
            )
