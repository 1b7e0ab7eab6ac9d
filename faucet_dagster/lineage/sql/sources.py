"""What a FROM gives: tables, subqueries and table functions, and the joins between them."""

from dataclasses import replace

from sqlglot import exp

from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Flow
from faucet_dagster.lineage.sql import functions, gaps
from faucet_dagster.lineage.sql.pivots import pivoted
from faucet_dagster.lineage.sql.relations import Output, Relation, Rest, Uses, merged, one_of, through
from faucet_dagster.lineage.sql.scope import Reading, Scope, Source
from faucet_dagster.lineage.sql.tables import dataset_of, file_at, is_file
from faucet_dagster.lineage.sql.values import deciding, value

_OF_A_TABLE = (
    *("this", "db", "catalog", "alias", "joins", "laterals", "pivots", "hints", "only", "sample", "indexed"),
    *("ordinality", "partition", "version", "when", "system_time", "format", "pattern"),
)
_OF_A_JOIN = ("this", "on", "using", "side", "kind", "method", "match_condition", "hint", "global_", "pivots")
_KEEP_USING_IN_PLACE = ("duckdb", "sqlite", "clickhouse")
_FLATTENED = ("SEQ", "KEY", "PATH", "INDEX", "VALUE", "THIS")


def add_source(node: exp.Expr, scope: Scope, join: exp.Expr | None = None) -> None:
    """Puts `node`, and whatever is joined to it, into the scope."""
    right = replace(scope, sources=(), joined=Relation())
    if _is_nested_join(node):
        right.outer = replace(scope, is_beside=True)
        add_source(node.this, right)
        if node.alias:
            _become(right, node, right.joined)
    else:
        relation = _relation(node, scope)
        _become(right, node, relation.deciding(relation.order) if node.args.get("sample") else relation)
    add_pivots(node, right)
    _join(scope, right, join)
    add_joins(node, scope)


def add_joins(node: exp.Expr, scope: Scope) -> None:
    """A LATERAL VIEW is kept apart from the joins, and may be needed by one, or need one."""
    waiting = list(node.args.get("laterals") or ())
    for join in node.args.get("joins") or ():
        named = {fold(column.table) for column in join.find_all(exp.Column)} if waiting else set()
        while any(fold(lateral.alias) in named for lateral in waiting):
            add_source(waiting.pop(0), scope)
        add_source(join.this, scope, join)
        add_pivots(join, scope)
    for lateral in waiting:
        add_source(lateral, scope)


def add_pivots(node: exp.Expr, scope: Scope) -> None:
    for pivot in node.args.get("pivots") or ():
        _become(scope, pivot if pivot.alias else node, pivoted(pivot, scope), renames=bool(pivot.alias))


def renamed(relation: Relation, names: list[str], reading: Reading, *, has_star: bool = False) -> Relation:
    """By a list of column aliases. One that is shorter than a star's columns may be for a table since altered."""
    if not names:
        return relation.with_unique_names()
    columns = reading.listed(relation)
    if len(names) > len(columns) or (has_star and len(names) < len(columns)):
        reading.note(gaps.MISCOUNTED)
    unplaced = merged(rest.uses for rest in relation.rests)
    first = (
        replace(columns[n], name=name) if n < len(columns) else Output(name, unplaced) for n, name in enumerate(names)
    )
    return replace(relation, columns=(*first, *columns[len(names) :])).with_unique_names()


def has_star(query: exp.Expr) -> bool:
    return any(not isinstance(star.parent, exp.Count) for star in query.find_all(exp.Star))


def _is_nested_join(node: exp.Expr) -> bool:
    inside = node.this if isinstance(node, exp.Subquery) else None
    if isinstance(inside, exp.Subquery):
        return bool(inside.alias or inside.args.get("joins")) or _is_nested_join(inside)
    return isinstance(inside, exp.Table | exp.Unnest | exp.Lateral)


def _become(scope: Scope, node: exp.Expr, relation: Relation, *, renames: bool = True) -> None:
    names = node.alias_column_names if renames and not _function_in(node) else []
    relation = renamed(relation, names, scope.reading, has_star=bool(names) and has_star(node))
    if node.alias:
        path = [node.alias]
    elif isinstance(node, exp.Table) and dataset_of(node):
        path = [node.name.split("/")[-1].split(".")[0]] if is_file(node.name) else [part.name for part in node.parts]
    elif isinstance(node, exp.Lateral):
        path = [node.this.alias]
    else:
        path = node.alias_column_names[:1] or [functions.name_of(_function_in(node) or node)]
    scope.sources, scope.joined = (Source(tuple(map(fold, path)), relation),), relation


def _function_in(node: exp.Expr) -> exp.Expr | None:
    inside = node.this if isinstance(node, exp.Table | exp.Lateral | exp.TableFromRows) else node
    is_call = isinstance(inside, exp.Func | exp.Unnest) or (
        isinstance(inside, exp.Dot) and isinstance(inside.expression, exp.Func)
    )
    return inside if is_call and not isinstance(inside, exp.DynamicIdentifier) else None


def _relation(node: exp.Expr, scope: Scope) -> Relation:
    if function := _function_in(node):
        return _of_function(function, node, scope)
    if isinstance(node, exp.Table) and not isinstance(node.this, exp.Values):
        return _of_table(node, scope)
    if isinstance(node, exp.Lateral | exp.Table):
        return scope.reading.query(node.this, scope)
    if isinstance(node, exp.Query | exp.Values):
        return scope.reading.query(node, replace(scope, is_beside=True))
    scope.reading.note(gaps.DYNAMIC_NAME)
    return Relation(rests=(Rest(None),))


def _of_table(node: exp.Table, scope: Scope) -> Relation:
    reading, dataset = scope.reading, dataset_of(node)
    reading.only(node, _OF_A_TABLE)
    if any(each.find(exp.Select) for key in ("version", "when", "sample") if (each := node.args.get(key))):
        reading.note(gaps.unfollowed("a query that picks a table's version"))
    if dataset is None:
        reading.note(gaps.DYNAMIC_NAME)
        return Relation(rests=(Rest(None),))
    parts = [part.name for part in node.parts]
    if len(parts) == 1 and (cte := scope.ctes.get(fold(dataset.name))):
        return cte
    if len(parts) > 1 and reading.dialect in ("bigquery", "redshift") and scope.source(parts[:1]):
        return _unnested(scope.resolve(parts), [node.alias or node.name], is_open=True)
    reading.table_nodes.append(node)
    return reading.table(dataset)


def _of_function(function: exp.Expr, node: exp.Expr, scope: Scope) -> Relation:
    reading, name = scope.reading, functions.name_of(function)
    names = node.alias_column_names or function.alias_column_names
    if functions.reads_files(function):
        return renamed(_of_files(function, scope), names, reading)
    if isinstance(function, exp.Anonymous) and (node.args.get("db") or not functions.is_tabular(name)):
        reading.note(gaps.unknown_function(name))
    arguments = function.expressions if isinstance(function, exp.Unnest) else [function]
    made = [through(value(each, scope), Flow.TRANSFORMATION, "UNNEST" * (each is not function)) for each in arguments]
    if not names and reading.family == "snowflake" and isinstance(function, exp.Explode):
        names = list(_FLATTENED)
    # Only a list of names says how many columns there are. In BigQuery that names the element, which may be a struct.
    is_open = not names or reading.family == "bigquery"
    if not names and isinstance(function, exp.GenerateSeries | exp.Unnest) and reading.family in ("duckdb", "postgres"):
        own = "range" if function.args.get("is_end_exclusive") else "unnest" if name == "unnest" else "generate_series"
        names, is_open = [node.alias or own if reading.family == "postgres" else own], name == "unnest"
    offset = function.args.get("offset") or node.args.get("ordinality")
    if isinstance(offset, exp.Expr) or (offset and len(names) <= len(arguments) and not node.args.get("ordinality")):
        names = [*names, offset.name if isinstance(offset, exp.Expr) else "ordinality"]
    return _unnested(one_of(made), names, is_open=is_open)


def _unnested(uses: Uses, names: list[str], *, is_open: bool) -> Relation:
    rests = (Rest(None, uses),) if is_open else ()
    return Relation(tuple(Output(name, uses) for name in names), through(uses, Flow.JOIN), rests)


def _of_files(function: exp.Expr, scope: Scope) -> Relation:
    first = function.this if isinstance(function, exp.ReadCSV) else next(iter(function.expressions), function)
    paths = first.expressions if isinstance(first, exp.Array) else [first]
    if not paths or not all(path.is_string for path in paths):
        scope.reading.note(gaps.DYNAMIC_NAME)
        return Relation(rests=(Rest(None),))
    if any(word in {each.name.lower() for each in function.find_all(exp.Identifier)} for word in ("names", "columns")):
        scope.reading.note(gaps.UNTOLD_COLUMNS)
    files = [scope.reading.table(file_at(path.name)) for path in paths]
    names = {fold(column.name): column.name for file in files for column in file.columns}.values()
    columns = (Output(name, merged(each.uses for file in files for each in file.named(name))) for name in names)
    rests = tuple(rest for file in files for rest in file.rests)
    return Relation(tuple(columns), merged(file.rows for file in files), rests)


def _join(scope: Scope, right: Scope, join: exp.Expr | None) -> None:
    left = scope.joined
    scope.joined = left.beside(right.joined) if scope.sources else right.joined
    scope.sources += right.sources
    if join is None:
        return
    scope.reading.only(join, _OF_A_JOIN)
    conditions = [each for key in ("on", "match_condition") if (each := join.args.get(key))]
    decided = [deciding(each, scope, Flow.JOIN) for each in conditions]
    shared = [each.name for each in join.args.get("using") or ()]
    if join.text("method").upper() == "NATURAL":
        scope.reading.listed(scope.joined)
        shared = [column.name for column in left.columns if right.joined.named(column.name)]
    if join.text("method").upper() == "POSITIONAL":
        decided.append(scope.joined.order)
    if shared:
        scope.joined = _using(shared, left, right.joined, join.text("side").upper(), scope.reading)
    if join.text("kind").upper() in ("SEMI", "ANTI"):
        scope.joined = replace(right.joined if join.text("side").upper() == "RIGHT" else left, rows=scope.joined.rows)
    scope.joined = scope.joined.deciding(*decided)


def _using(names: list[str], left: Relation, right: Relation, side: str, reading: Reading) -> Relation:
    """Each pair of columns becomes one."""
    keys: dict[str, Output] = {}
    rows = []
    for name in names:
        first, second = reading.column(left, name), reading.column(right, name)
        rows.append(through(both := merged((first, second)), Flow.JOIN, f"USING ({name})"))
        keys[fold(name)] = Output(name, {"RIGHT": second, "FULL": both}.get(side, first))
    twins = {found[0]: key for key in keys.values() if (found := left.named(key.name))}
    if reading.family in _KEEP_USING_IN_PLACE:
        columns = [twins.get(column, column) for column in left.columns]
        columns += (key for key in keys.values() if not left.named(key.name))
    else:
        leading = [*twins.values()] if reading.family == "mysql" and side != "RIGHT" else []
        leading.sort(key=lambda key: left.columns.index(left.named(key.name)[0]))
        columns = [*dict.fromkeys([*leading, *keys.values()]), *(each for each in left.columns if each not in twins)]
    others = [column for column in right.columns if fold(column.name) not in keys]
    is_mirrored = reading.family == "mysql" and side == "RIGHT"
    columns = [*columns[: len(keys)], *others, *columns[len(keys) :]] if is_mirrored else [*columns, *others]
    both_sides = left.beside(right).deciding(*rows)
    return replace(both_sides, columns=tuple(columns), rests=tuple(rest.hiding(names) for rest in both_sides.rests))
