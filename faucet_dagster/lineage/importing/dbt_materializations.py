"""What dbt does with a model's rows after its SQL has made them."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from faucet_dagster.lineage.evidence import Derivation, Edge, Flow, Gap
from faucet_dagster.lineage.importing.dbt_manifest import Resource

_PLAIN = ("view", "table", "incremental", "snapshot", "materialized_view", "dynamic_table", "external", None)
_STRATEGIES = ("append", "merge", "delete+insert", "insert_overwrite", "microbatch", "replace_where", "default", None)
_SNAPSHOT_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")


def materialized_sql(model: Resource, compiled: str) -> str:
    """A snapshot has columns of its own, and with `check_cols: all` a change in any column makes a row."""
    if model.kind != "snapshot":
        return compiled
    names = model.config.get("snapshot_meta_column_names") or {}
    own = [*_SNAPSHOT_COLUMNS, *(["dbt_is_deleted"] if model.config.get("hard_deletes") == "new_record" else [])]
    added = ", ".join(f"null as {names.get(column) or column}" for column in own)
    distinct = "distinct " if model.config.get("check_cols") == "all" else ""
    return f"select {distinct}snapshotted.*, {added} from (\n{compiled}\n) snapshotted"


def row_keeping(model: Resource, inputs: Sequence[Resource], dialect: str | None) -> Iterator[Derivation]:
    """The columns by which rows are matched, replaced or picked decide which rows the table has."""
    config, table, gaps = model.config, model.dataset, list(_custom(model))
    edges: list[Edge] = []
    for setting in _deciding_settings(model):
        for expression in _expressions(config.get(setting)):
            try:
                columns = [each.name for each in parse_one(expression, dialect=dialect).find_all(exp.Column)]
            except SqlglotError:
                gaps.append(Gap(f"its {setting} is not SQL that can be read", "Give it as names of columns."))
            else:
                edges += (Edge(table, column, None, Flow.DISTINCT, setting) for column in columns)
    if config.get("incremental_strategy") == "microbatch":
        timed = ((each.dataset, each.config.get("event_time")) for each in inputs)
        edges += (Edge(source, str(column), None, Flow.FILTER, "event_time") for source, column in timed if column)
    if edges or gaps:
        yield Derivation(table, edges=tuple(edges), gaps=tuple(gaps), mentions=(table,) if gaps else ())


def _deciding_settings(model: Resource) -> list[str]:
    if model.kind == "snapshot":
        return ["unique_key", "updated_at", *([] if model.config.get("check_cols") == "all" else ["check_cols"])]
    expiring = ["partition_by"] if model.config.get("partition_expiration_days") else []
    if model.config.get("materialized") != "incremental":
        return expiring
    more = {"insert_overwrite": ["partition_by", "partitioned_by"], "microbatch": ["event_time"]}
    strategy = str(model.config.get("incremental_strategy"))
    return ["unique_key", "incremental_predicates", "predicates", *more.get(strategy, []), *expiring]


def _expressions(setting: Any) -> list[str]:
    """Commas in a setting part its columns. BigQuery's `partition_by` is a mapping."""
    given = setting if isinstance(setting, list) else [setting]
    return [f"({text})" for each in given if (text := each.get("field") if isinstance(each, dict) else each)]


def _custom(model: Resource) -> Iterator[Gap]:
    known = {"materialized": _PLAIN, "incremental_strategy": _STRATEGIES, "strategy": ("timestamp", "check", None)}
    for setting, values in known.items():
        if model.config.get(setting) not in values:
            yield Gap(f"what its {setting}, '{model.config[setting]}', does is not known", "Use one of dbt's own.")
