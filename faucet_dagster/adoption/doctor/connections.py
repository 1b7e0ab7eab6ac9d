"""Tries a pipeline's source, sink, DLQ and state. It reads at most one batch, and writes nothing."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Literal

from faucet_dagster.adoption.doctor.catalogs import is_yet_to_be_made
from faucet_dagster.adoption.doctor.findings import Finding, Level
from faucet_dagster.adoption.doctor.folders import refuse_unwritable
from faucet_dagster.adoption.doctor.keys import other_key
from faucet_dagster.adoption.doctor.probing import Probe
from faucet_dagster.connectors.protocol import Sink, Source
from faucet_dagster.connectors.retrying import PassingError
from faucet_dagster.connectors.storage.url import is_url
from faucet_dagster.connectors.systems.iceberg.catalogs import CatalogPlace
from faucet_dagster.connectors.user_code import imported
from faucet_dagster.connectors.web.address import is_web
from faucet_dagster.core.errors import FaucetError, RunError
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.paths import expanded
from faucet_dagster.guardrails.contract.versions import refuse_breaking_change
from faucet_dagster.project.config import PipelineConfig
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.runs.running import committed_state

Role = Literal["source", "sink", "dlq"]
ROLES: tuple[Role, ...] = ("source", "sink", "dlq")
_ONE_PAGE = {"retries": 0, "typed_over": 1}


def connection_probes(pipeline: Pipeline, blocked: Collection[str], others: Sequence[Pipeline]) -> Iterator[Probe]:
    """`blocked` are the blocks that lack a secret or a driver. One of the `others` may be yet to write its input."""
    secrets = pipeline.secrets()
    config = pipeline.resolved(secrets, needed=())
    ends = pipeline.ends(config)
    probe = partial(Probe, pipeline.name, hide=secrets.hide)
    if "source" not in blocked:
        server = _server(ends.source.datasets[0]) if ends.source.datasets else None
        yield probe("source", _label(pipeline, "source"), server, partial(_try_source, pipeline, config, others))
    for role in ROLES[1:]:
        if (sink := ends.sinks.get(role)) and role not in blocked:
            ask = partial(_try_sink, pipeline, config, role, sink)
            yield probe(role, _label(pipeline, role), _server(sink.dataset), ask)
    if not (pipeline.store.is_shared and "state" in blocked):
        server = "the shared state" if pipeline.store.is_shared else _server(ends.sink.dataset)
        yield probe("state", "the state", server, partial(_try_state, pipeline, ends.sink, blocked))


def _server(dataset: Dataset) -> str | None:
    return None if dataset.namespace in ("file", "python") else dataset.namespace


def _label(pipeline: Pipeline, role: Role) -> str:
    """Names an end as it is written, with no secret in it."""
    block = getattr(pipeline.config, role)
    return str(block.type if block.place == block.type else f"{block.place} ({block.type})")


def _try_source(pipeline: Pipeline, config: PipelineConfig, others: Sequence[Pipeline]) -> list[Finding]:
    finding = partial(Finding, subject=pipeline.name, topic="source")
    label = _label(pipeline, "source")
    can_be_a_glob = hasattr(config.source.config, "suffixes") and not is_web(getattr(config.source.config, "path", ""))
    if pipeline.is_many and not can_be_a_glob:  # Files are tried all together.
        if not (partitions := pipeline.partitions(under_way=True)):
            return [finding(Level.WARNING, message=f"{label} was not tried. Try again when a partition has begun.")]
        config = partitions[-1].resolved(pipeline.secrets(), needed=())
    options, folder = pipeline.anchored("source", config.source.config)
    if call := getattr(options, "call", None):
        with imported(call, folder):
            return [finding(Level.OK, message=f"{call} can be imported, and was not called")]
    is_api = config.source.type == "rest"
    source = (options.model_copy(update=_ONE_PAGE) if is_api else options).source(folder)
    try:
        if _has_no_catalog(source):
            raise RunError(f"cannot read {label}: its catalog has no tables. Check it.", retryable=True)
        with source.open() as reader:
            if is_api or (reader.schema is None and hasattr(source, "files")):
                next(reader.batches("doctor"), None)
    except RunError as error:
        writers = (other for other in others if source.reads(other.ends().sink.dataset))
        if error.retryable and not isinstance(error, PassingError) and (writer := next(writers, None)):
            return [finding(Level.WARNING, message=f"{label} is not there yet. Run {writer.name} first.")]
        raise
    return [finding(Level.OK, message=f"{label} can be read")]


def _try_sink(pipeline: Pipeline, config: PipelineConfig, role: Role, sink: Sink) -> list[Finding]:
    options, folder = pipeline.anchored(role, getattr(config, role).config)
    if getattr(config, role).type == "dlt":
        message = f"{_label(pipeline, role)} was not tried, as dlt writes on connecting. A run will try it."
        return [Finding(Level.WARNING, pipeline.name, role, message)]
    path = getattr(options, "path", None)
    is_local = path is not None and not is_url(path)
    if is_local:
        refuse_unwritable((folder / expanded(str(path))).parent)
    if not _has_no_catalog(sink):
        sink.note(pipeline.store.owner)
    outcome = "can be written" if is_local else "answers"
    return [Finding(Level.OK, pipeline.name, role, f"{_label(pipeline, role)} {outcome}")]


def _try_state(pipeline: Pipeline, sink: Sink, blocked: Collection[str]) -> list[Finding]:
    states = [pipeline.store.state(), *pipeline.store.partition_states().values()]
    # The home folder has only a copy, which must do where the target cannot be asked.
    is_out_of_reach = pipeline.is_many or {"sink", "dlq"} & set(blocked) or pipeline.config.sink.type == "dlt"
    if not is_out_of_reach and _answers(sink, pipeline.store.owner):
        states = [committed_state(pipeline)]
    refuse_breaking_change(states[0].contract, pipeline.config.contract)
    return [] if "masking" in blocked else other_key(pipeline, states)


def _answers(sink: Sink, owner: str) -> bool:
    """If it does not, the sink's own probe says why."""
    with suppress(FaucetError):
        if not _has_no_catalog(sink):
            sink.note(owner)
            return True
    return False


def _has_no_catalog(end: Source | Sink) -> bool:
    place = getattr(end, "place", None)
    return isinstance(place, CatalogPlace) and is_yet_to_be_made(place)
