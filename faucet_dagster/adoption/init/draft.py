"""Drafts a pipeline for a source."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa

from faucet_dagster.adoption.init.credentials import is_opaque, without_secrets
from faucet_dagster.adoption.init.layout import KEY_VARIABLE, pipeline_text
from faucet_dagster.adoption.init.masks import Masks, decide_masks
from faucet_dagster.adoption.init.people import is_person
from faucet_dagster.adoption.init.sample import Sample
from faucet_dagster.adoption.init.source_spec import SourceSpec
from faucet_dagster.adoption.init.sources import sample_source
from faucet_dagster.adoption.init.terms import decide_terms
from faucet_dagster.adoption.init.warehouse import sink_into
from faucet_dagster.connectors.storage.url import is_url
from faucet_dagster.connectors.systems.parquet.format import columns_for
from faucet_dagster.connectors.web.address import is_web
from faucet_dagster.core.errors import ConfigError, RunError, as_faucet_error
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.guardrails.masking.presence import refuse_personal_names
from faucet_dagster.project.settings.secrets import Secrets
from faucet_dagster.project.settings.typed import CallSite, as_file
from faucet_dagster.project.settings.variables import variable


@dataclass(frozen=True)
class Draft:
    """`text` is the pipeline file, and `name` a name for it. `masked` are the fields that have a rule.

    `secrets` were taken out of the source, by the variable in which the pipeline expects each.
    """

    name: str
    text: str
    masked: tuple[str, ...]
    needs_key: bool
    warnings: tuple[str, ...]
    secrets: Mapping[str, str] = field(repr=False)

    def unset(self, folder: Path) -> tuple[str, ...]:
        """The variables that it needs and that are unset or hold something else, once it is saved in that folder."""
        key = [KEY_VARIABLE] if self.needs_key and not variable(KEY_VARIABLE, folder) else []
        return (*key, *(name for name, value in self.secrets.items() if variable(name, folder) != value))


def draft_pipeline(
    source: str | os.PathLike[str],
    *,
    table: str | None = None,
    options: Mapping[str, Any] | None = None,
    file_type: str | None = None,
    folder: str | os.PathLike[str] = ".",
    output: str | os.PathLike[str] = "out",
    into: str | None = None,
) -> Draft:
    """Look at a file, a table or a URL, and draft a pipeline that runs on it. It writes nothing.

    `options` go into the source's `config`. The pipeline is to be saved in `folder`, and writes into `output`.
    With `into`, a DuckDB file or the name of a connection, its target is a table there.
    """
    sink = partial(sink_into, into, folder=Path(folder)) if into else None
    return draft_for(source, table, options, file_type, Path(folder), Path(output), sink)


def draft_for(
    source: str | os.PathLike[str],
    table: str | None,
    options: Mapping[str, Any] | None,
    file_type: str | None,
    folder: Path,
    output: Path,
    sink: Callable[[str], dict[str, Any]] | None,
) -> Draft:
    """`sink` gives that block for the pipeline's name. With none, the target is a file."""
    typed = as_file({"source": source, "options": options or {}}, CallSite.of_call(), folder).data
    secrets = Secrets(lambda _: Path.cwd())
    given = secrets.resolve(typed)
    spec, sample, masks = _examined(given["source"], table, given["options"], file_type, secrets)
    address = "url" if "url" in spec.config else "path"
    written = {**spec.config, address: typed["source"], **typed["options"]}
    if address == "path":
        written["path"] = _seen_from(folder, typed["source"])
    config, variables = without_secrets(written, spec.name)
    ends = {"source": {"type": spec.type, "config": config}, **_targets(spec, sample, folder, output)}
    ends |= {"sink": sink(spec.name)} if sink else {}
    warnings = (*spec.notes, *_warnings(sample))
    text = pipeline_text(ends, sample, masks, decide_terms(sample, masks, spec.name), warnings)
    return Draft(spec.name, text, _masked(masks), masks.uses_key, warnings, secrets.resolve(variables))


def _examined(
    source: str, table: str | None, options: Mapping[str, Any], file_type: str | None, secrets: Secrets
) -> tuple[SourceSpec, Sample, Masks]:
    try:
        spec, sample = sample_source(source, table, options, file_type)
        _refuse_what_cannot_run(sample)
        return spec, sample, decide_masks(sample.columns, spec.name)
    except Exception as cause:
        error = as_faucet_error(cause)
    # Raised out here, it has no context, whose text may hold a secret or a value.
    raise type(error)(_explained(secrets.hide(error.message), source))


def _refuse_what_cannot_run(sample: Sample) -> None:
    if sample.unreadable and not sample.rows:
        raise RunError("none of its records can be read as a row. Check it, or name its format with --type.")
    names = [column.name for column in sample.columns]
    refuse_personal_names(names)
    if sample.is_sparse and 2 * sum(map(is_person, names)) > len(names):
        raise RunError("the keys of the records look like people's names. Put each name in a record of its own.")


def _explained(message: str, source: str) -> str:
    """A reader's error may name the path of a URL, and names options as a pipeline file has them."""
    if is_web(source) and "[" not in source:
        for step in filter(is_opaque, urlsplit(source).path.split("/")):
            message = message.replace(step, "***")
    option = re.search(r"`(sheet|header_row|delimiter|encoding|records_path|auth|storage(?:\.\w+)?)`", message)
    example = {"auth": "auth.type=bearer --set auth.token", "storage": "storage.OPTION"}
    return f"{message} Here, that is --set {example.get(option[1], option[1])}=VALUE." if option else message


def _seen_from(folder: Path, path: str) -> str:
    if "${" in re.sub(r"\$\{(env|file):[^{}]+\}", "", path):
        raise ConfigError("a pipeline file cannot name a path with ${ in it. Rename the file.")
    if is_url(path) or path.startswith(("~", "${")) or Path(path).is_absolute():
        return path
    return _relative(Path(path), folder)


def _relative(path: Path, folder: Path) -> str:
    """The system follows `..` from where a folder really is."""
    return Path(os.path.relpath(Path.cwd().resolve() / path, folder.resolve())).as_posix()


def _targets(spec: SourceSpec, sample: Sample, folder: Path, output: Path) -> dict[str, Any]:
    system = "parquet" if _fits_parquet(sample) else "jsonl"
    names = {"sink": f"{spec.name}.{system}", "dlq": f"{spec.name}_rejected.jsonl"}
    source = spec.source()
    if any(source.reads(Dataset.of_file((output / name).absolute())) for name in names.values()):
        output /= ".loaded"  # No folder or glob reaches into a hidden one.
    return {
        role: {"type": Path(name).suffix[1:], "config": {"path": _relative(output / name, folder)}}
        for role, name in names.items()
    }


def _fits_parquet(sample: Sample) -> bool:
    try:
        columns_for(pa.schema((column.name, column.type) for column in sample.columns), None, Path())
    except RunError:
        return False
    return bool(sample.columns)


def _warnings(sample: Sample) -> list[str]:
    warnings = []
    if not sample.rows:
        lacks = "types, and masks go by names alone" if sample.columns else "columns"
        warnings.append(f"The input has no rows, so the contract has no {lacks}. Run init again when it has some.")
    if sample.unreadable:
        warnings.append(f"Records that cannot be read as rows, and will go to the dlq: {sample.unreadable:,}.")
    return warnings


def _masked(masks: Masks) -> tuple[str, ...]:
    return (*(".".join(path) for path in masks.fields), *masks.keys)
