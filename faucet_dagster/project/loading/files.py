"""Loads the pipelines of a file. That needs no connection and no secret."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from faucet_dagster.connectors.protocol import WriteMode
from faucet_dagster.core.errors import ConfigError, FaucetError, nearest
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.engine.consistency import check_by_names
from faucet_dagster.project.assembly import Assembly, assemble
from faucet_dagster.project.config import PipelineFile
from faucet_dagster.project.environments import Environment, Project
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.partition_rules import check_partitions
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.settings.placeholders import parsable
from faucet_dagster.project.settings.secrets import refuse_malformed
from faucet_dagster.project.settings.validation import validated
from faucet_dagster.project.settings.yaml_file import YamlFile


def load_pipeline(path: str | os.PathLike[str], table: str | None = None) -> Pipeline:
    """Read and check a pipeline file, in the environment that `$FAUCET_ENV` names. `table` picks from its `tables:`.

    A wrong file raises `ConfigError`, with the file, the line and the cure.
    """
    pipeline, *_ = load_pipelines(path, () if table is None else [table])
    if table is None and pipeline.table is not None:
        cure = "Name one with table=, or take them all with load_pipelines or build_definitions."
        raise ConfigError(pipeline.assembly.file.describe(("tables",), f"each of these is a pipeline. {cure}"))
    return pipeline


def load_pipelines(path: str | os.PathLike[str], tables: Sequence[str] = ()) -> list[Pipeline]:
    """A file's one pipeline, or one for each of its `tables:`, in their order. `tables` picks some."""
    refuse_url(path, "a pipeline file")
    file = YamlFile.read(Path(path))
    return with_tables(pipelines_in(file, Project.around(file.folder).chosen()), tables)


def refuse_url(given: str | os.PathLike[str], wanted: str) -> None:
    """Any other error would quote it. As a `Path`, a URL has lost its second slash."""
    if re.match(r"[A-Za-z][\w+.-]+:/", os.fspath(given)) and not os.path.lexists(given):
        raise ConfigError(f"a URL was given, which is not shown, as it may hold a password. Name {wanted}.")


def pipelines_in(file: YamlFile, environment: Environment) -> list[Pipeline]:
    estate = Estate.of(file.folder, environment)
    pipelines = [_pipeline(assembly, estate) for assembly in assemble(file, environment)]
    refuse_shared_names(pipelines)
    _refuse_overlaps(pipelines)
    return pipelines


def with_tables(pipelines: list[Pipeline], tables: Sequence[str]) -> list[Pipeline]:
    """Those of one file's pipelines that are for these tables. With no table, all."""
    file, known = pipelines[0].assembly.file, [pipeline.table for pipeline in pipelines if pipeline.table]
    tables = [tables] if isinstance(tables, str) else tables
    for table in tables:
        if not known:
            raise ConfigError(f"{file.path}: it has no tables: to pick from. Name no table.")
        if table not in known:
            raise ConfigError(file.describe(("tables",), f"there is no table '{table}'. {nearest(table, known)}"))
    return [pipeline for pipeline in pipelines if not tables or pipeline.table in tables]


def refuse_shared_names(pipelines: Sequence[Pipeline]) -> None:
    """A name is a folder's too, and some file systems have no case."""
    names: dict[str, Pipeline] = {}
    for pipeline in pipelines:
        if (rival := names.setdefault(pipeline.name.lower(), pipeline)) is not pipeline:
            other = f"the table '{rival.table}'" if rival.path == pipeline.path else rival.path
            message = f"{other} is also named '{rival.name}'. Give one of them another name:."
            raise ConfigError(pipeline.describe(("name",), message))


def _pipeline(assembly: Assembly, estate: Estate) -> Pipeline:
    environment = estate.environment
    data, is_literal = assembly.document.data, assembly.document.is_literal
    if not is_literal:
        data["pipeline"] = parsable(data["pipeline"])
    spec = validated(PipelineFile, data, assembly.describe)
    path = assembly.file.folder / assembly.file.path.name
    pipeline = Pipeline(
        str(spec.name), path, estate.home, environment.name, assembly.table, spec.pipeline, spec.asset, assembly, estate
    )
    try:
        if not is_literal:
            refuse_malformed(pipeline.written)
        if environment.requires_masking_key:
            _refuse_keyless_hashes(pipeline)
        check_by_names(spec.pipeline)
        check_partitions(pipeline)
        pipeline.ends(spec.pipeline).refuse_overlap()
    except FaucetError as error:
        raise ConfigError(pipeline.explain(error)) from None
    return pipeline


def _refuse_keyless_hashes(pipeline: Pipeline) -> None:
    masking = pipeline.config.masking
    for position, rule in enumerate(masking.rules if masking and masking.key is None else ()):
        if rule.mask.is_digest:
            message = f"this environment forbids {rule.action} with no key. Add key: ${{env:MASK_KEY}} to masking."
            raise ConfigError(message, at=("masking", "rules", position))


def _refuse_overlaps(tables: Sequence[Pipeline]) -> None:
    """What a forgotten placeholder leads to. Tables may well append or merge into one target."""
    targets: dict[Dataset, Pipeline] = {}
    keys: dict[tuple[str, ...], Pipeline] = {}
    for pipeline in tables if len(tables) > 1 else ():
        rival = targets.setdefault(pipeline.ends(pipeline.config).sink.dataset, pipeline)
        if rival is not pipeline and WriteMode.REPLACE in (p.config.sink.config.write_mode for p in (rival, pipeline)):
            message = f"'{rival.table}' has this target too, and one would replace the other. Put ${{table}} in it."
            raise ConfigError(pipeline.describe(("pipeline", "sink"), message))
        if pipeline.asset.key and (rival := keys.setdefault(pipeline.asset.key, pipeline)) is not pipeline:
            message = f"'{rival.table}' has this key too. Put ${{table}} in it."
            raise ConfigError(pipeline.describe(("asset", "key"), message))
