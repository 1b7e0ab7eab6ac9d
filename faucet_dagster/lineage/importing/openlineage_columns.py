"""How a run makes one of its outputs, and what its producer could not tell."""

import re
from collections.abc import Iterator, Sequence

from faucet_dagster.core.identity import identity
from faucet_dagster.core.lineage import THROUGH_QUERY, Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Derivation, Edge, Flow, Gap
from faucet_dagster.lineage.importing.openlineage_events import ColumnLineage, InputField, OutputField, Transformation
from faucet_dagster.lineage.importing.openlineage_runs import ReportedRun
from faucet_dagster.lineage.sql.redacting import without_values

_DIRECT = {"IDENTITY": Flow.IDENTITY, "AGGREGATION": Flow.AGGREGATION}
_INDIRECT = {
    "JOIN": Flow.JOIN,
    "GROUP_BY": Flow.GROUP,
    "SORT": Flow.SORT,
    "WINDOW": Flow.WINDOW,
    "CONDITIONAL": Flow.CONDITION,
}
_READS_PLANS = re.compile(r"integration/(spark|hive)")
_MAY_MISS_FILTERS = re.compile(r"integration/(airflow|dbt|flink|hive|spark|sql)|providers-openlineage|apache/airflow")
_ADD_SQL = "Have its producer send column lineage, or import its SQL and forget this job."

_NO_COLUMNS = Gap("its job reports no column lineage", _ADD_SQL)
_NO_FILTERS = Gap(
    "its producer does not report which columns filter, join or group", "Have it send the sql facet, or upgrade it."
)
_OWN_QUERY = Gap(
    "the events of a pipeline do not tell which columns its query filters or joins on",
    "Run that pipeline in this project, or import its query as a view and forget this job.",
)
_MISSED = Gap("its producer could not tell all that its job reads", _ADD_SQL, hides_inputs=True)


def derivation_of(run: ReportedRun, output: Dataset) -> Derivation:
    facets = run.column_lineage(output)
    edges = list(dict.fromkeys(edge for facet in facets for edge in _edges(facet, run)))
    inputs = tuple(dict.fromkeys([*run.inputs, *(edge.source for edge in edges)]))
    gaps = [_MISSED] if run.missed_some else []
    if not facets:
        return Derivation(output, inputs, gaps=(*gaps, _NO_COLUMNS))
    mentioned, sql = [edge.source for edge in edges], ""
    if run.queries and not _tells_of_rows(run, facets):
        query = _by_sql(run, output)
        edges, inputs, sql = edges + list(query.edges), (*inputs, *query.inputs), query.sql
        mentioned += query.sources
        gaps += query.gaps
    else:
        gaps += _omitted_columns(run, output, facets)
        if _MAY_MISS_FILTERS.search(run.producer) and not (_tells_of_rows(run, facets) or _is_copy(facets)):
            gaps.append(_NO_FILTERS)
        if run.is_ours and any(how.description.startswith(THROUGH_QUERY) for how in _transformations(facets)):
            gaps.append(_OWN_QUERY)
    covered = set(map(identity, mentioned))
    for table in (table for table in inputs if identity(table) not in covered):
        gaps.append(Gap(f"its job reads {table.name}, of which its column lineage says nothing", _ADD_SQL))
    return Derivation(output, tuple(dict.fromkeys(inputs)), tuple(dict.fromkeys(edges)), tuple(gaps), sql=sql)


def _by_sql(run: ReportedRun, output: Dataset) -> Derivation:
    from faucet_dagster.lineage.importing.reported_sql import Query, dialect_of, followed

    scheme = identity(output).namespace.partition(":")[0]
    queries = [Query(each.query, dialect_of(each.dialect) or dialect_of(scheme)) for each in run.queries]
    tables = [run.description(table) for table in (*run.outputs, *run.inputs)]
    return followed(queries, run.outputs, tables)[run.outputs.index(output)]


def _edges(facet: ColumnLineage, run: ReportedRun) -> Iterator[Edge]:
    for column, made in sorted(facet.fields.items()):
        for source in made.input_fields:
            yield from (_edge(run, source, column, how) for how in source.transformations or [_legacy(made)])
    for source in facet.dataset:
        hows = source.transformations or [Transformation(type="INDIRECT")]
        yield from (_edge(run, source, None, how) for how in hows)


def _legacy(made: OutputField) -> Transformation:
    kind = made.transformation_type.upper()
    return Transformation(
        type="DIRECT", subtype=kind, description=made.transformation_description, masking=kind == "MASKED"
    )


def _edge(run: ReportedRun, source: InputField, column: str | None, how: Transformation) -> Edge:
    """No event says whether a sort has a limit, so it decides the rows, as does any kind that is not known."""
    if how.type.upper() == "DIRECT":
        flow = _DIRECT.get(how.subtype.upper(), Flow.TRANSFORMATION)
    else:
        flow = _INDIRECT.get(how.subtype.upper(), Flow.FILTER)
        column = column if flow in (Flow.WINDOW, Flow.CONDITION) else None
    return Edge(run.meant(source.dataset), source.field, column, flow, without_values(how.description), how.masking)


def _tells_of_rows(run: ReportedRun, facets: Sequence[ColumnLineage]) -> bool:
    """Spark and Hive give the kinds of their edges only in versions that also report filters and joins."""
    hows = _transformations(facets)
    if any(facet.dataset for facet in facets) or any(how.type.upper() == "INDIRECT" for how in hows):
        return True
    return bool(hows and _READS_PLANS.search(run.producer))


def _transformations(facets: Sequence[ColumnLineage]) -> list[Transformation]:
    sources = (source for facet in facets for made in facet.fields.values() for source in made.input_fields)
    return [how for source in sources for how in source.transformations]


def _is_copy(facets: Sequence[ColumnLineage]) -> bool:
    """As Airflow's transfer operators mark theirs."""
    return all(made.transformation_type.upper() == "IDENTITY" for facet in facets for made in facet.fields.values())


def _omitted_columns(run: ReportedRun, output: Dataset, facets: Sequence[ColumnLineage]) -> Iterator[Gap]:
    mapped = {fold(name) for facet in facets for key in facet.fields for name in (key, key.split(".")[0])}
    omitted = [column.name for column in run.description(output).columns if fold(column.name) not in mapped]
    if omitted or not mapped or "*" in mapped:
        which = f"the column '{omitted[0]}'" if omitted else "its columns"
        yield Gap(f"its column lineage says nothing of {which}", _ADD_SQL)
