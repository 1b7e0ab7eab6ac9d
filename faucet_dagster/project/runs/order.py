"""The order in which the pipelines of a folder run."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.project.pipeline import Pipeline


def upstreams(pipelines: Sequence[Pipeline]) -> dict[str, list[str]]:
    """By name, the others that each reads or has in its `deps`. No name comes before one of its upstreams."""
    ends = {pipeline.name: pipeline.ends() for pipeline in pipelines}

    def feeds(writer: Pipeline, reader: Pipeline) -> bool:
        is_dep = writer.asset_key in [list(map(str, key)) for key in reader.asset.deps]
        return is_dep or any(ends[reader.name].source.reads(sink.dataset) for sink in ends[writer.name].sinks.values())

    above = {one.name: [each.name for each in pipelines if each is not one and feeds(each, one)] for one in pipelines}
    try:
        return {name: above[name] for name in TopologicalSorter(above).static_order()}
    except CycleError as error:
        raise ConfigError(f"a pipeline is upstream of itself: {' -> '.join(error.args[1])}. Run each alone.") from None
