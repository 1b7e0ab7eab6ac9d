"""The lineage of a source's query: what is certain, for a run's report, and all that may be, for the graph."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from faucet_dagster.core.identity import ending, endings, without_main
from faucet_dagster.core.lineage import Dataset, DatasetColumn, TracedQuery
from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Derivation, Edge, Flow, Gap, Statement
from faucet_dagster.lineage.sql.analysis import analyse, certain_sources
from faucet_dagster.lineage.sql.script import query_statement

_RESULT = Dataset("faucet", "the source's query")
_UNMATCHED = Gap("the columns of the source's query could not be followed", "Give each of them a name of its own.")


def proven_origins(query: TracedQuery) -> dict[str, list[DatasetColumn]]:
    """For each column of the query's result, the known columns that are certain to feed its value."""
    statement, table = _resolved(query)
    found = certain_sources(statement, lambda named: tuple(query.tables.get(table(named), ())) or None)
    if len(found) != len(query.result):
        return {}
    origins: dict[str, list[DatasetColumn]] = {}
    for name, sources in zip(query.result, found, strict=True):
        columns = dict.fromkeys(DatasetColumn(table(each.dataset), each.name) for each in sources)
        if known := [each for each in columns if each.name in query.tables.get(each.dataset, ())]:
            origins[name] = known
    return origins


def through_query(query: TracedQuery, after: Derivation) -> Derivation:
    """The edges of `after` start at the columns of the query's result, whatever dataset they name."""
    statement, table = _resolved(query)
    analysis = analyse(statement, lambda named: tuple(query.tables.get(table(named), ())) or None)
    own = next((each for each in analysis.derivations if each.output == _RESULT), Derivation(_RESULT))
    # A database names an unnamed column in its own way, so they are paired by place.
    names = [column.name for each in analysis.descriptions for column in each.columns]
    is_matched = len(set(map(fold, names))) == len(names) == len(query.result)
    result = dict(zip(names, query.result, strict=True)) if is_matched else {}
    # Of the rows that share a merge key the last one stays, so what sorts them decides rows.
    is_merged = any(edge.flow is Flow.DISTINCT for edge in after.edges)
    sorting = (key for each in analysis.orderings for key in each.keys if is_merged and key.source_column)
    edges = _joined([replace(edge, source=table(edge.source)) for edge in (*own.edges, *sorting)], after.edges, result)
    gaps = (*statement.gaps, *own.gaps) or (() if is_matched else (_UNMATCHED,))
    inputs, mentions = tuple(map(table, own.inputs)), (*map(table, own.mentions), *after.inputs)
    return Derivation(after.output, inputs, tuple(dict.fromkeys(edges)), gaps, mentions, sql=statement.sql)


def _resolved(query: TracedQuery) -> tuple[Statement, Callable[[Dataset], Dataset]]:
    """Its statement, and the table that each name in it means. Beside `old.orders`, `orders` is the other one."""
    statement = query_statement(query.sql, query.dialect or None, _RESULT, "")
    fitting = {
        named: [each for each in query.tables if ending(named.name) in (*endings(each.name), without_main(each.name))]
        for named in statement.reads
    }
    taken = {fits[0] for fits in fitting.values() if len(fits) == 1}
    left = {named: fits if len(fits) == 1 else [*set(fits) - taken] for named, fits in fitting.items()}
    meant = {named: fits[0] for named, fits in left.items() if len(fits) == 1}
    return statement, lambda named: meant.get(named, named)


def _joined(first: Sequence[Edge], then: Sequence[Edge], result: Mapping[str, str]) -> Iterator[Edge]:
    onward: dict[str, list[Edge]] = {}
    for edge in then:
        name = fold(edge.source_column or "")
        for key in {name, name.split(".")[0]}:
            onward.setdefault(key, []).append(edge)
    for edge in first:
        if edge.column is None:
            yield edge
            continue
        for later in onward.get(fold(result.get(edge.column, edge.column)), ()):
            flow = later.flow if later.column is None or edge.flow is Flow.IDENTITY else edge.flow
            expression = "; ".join(filter(None, (edge.expression, later.expression)))
            yield Edge(edge.source, edge.source_column, later.column, flow, expression, later.masked)
