"""Which functions are known to read nothing but their arguments, and which of them make or gather rows."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from sqlglot import Dialect, exp

from faucet_dagster.lineage.sql.dialects import family, grammar

TOTALS = (exp.Count, exp.Sum, exp.Avg, exp.Min, exp.Max)
_RANKS = (exp.Rank, exp.DenseRank, exp.PercentRank, exp.CumeDist)
_ROW_MAKERS = (exp.Explode, exp.Unnest, exp.Inline, exp.Stack, exp.ExplodingGenerateSeries)
_ORDERED = (
    exp.ArrayAgg,
    exp.GroupConcat,
    exp.First,
    exp.Last,
    exp.AnyValue,
    exp.List,
    exp.JSONArrayAgg,
    exp.ArrayConcatAgg,
    exp.JSONObjectAgg,
    exp.JSONBObjectAgg,
    exp.NextValueFor,
    exp.ArgMax,
    exp.ArgMin,
    exp.Mode,
    exp.Seq1,
    exp.Seq2,
    exp.Seq4,
    exp.Seq8,
)


def name_of(function: exp.Expr) -> str:
    if isinstance(function, exp.Anonymous | exp.AnonymousAggFunc):
        return function.name.lower()
    return function.sql_name().lower() if isinstance(function, exp.Func) else function.key


def is_built_in(name: str, dialect: str | None) -> bool:
    """For a name that sqlglot does not know. With no dialect, that of any will do."""
    if name in _listed("reads tables"):
        return False
    if name in _listed("makes rows") or name in _listed("all") or name.startswith("st_"):
        return True
    if name.upper() in grammar(dialect).parser_class.FUNCTIONS:  # It knows some only with certain constants.
        return True
    if dialect is None:
        return any(name in names for names in _lists().values()) or name in _of_duckdb()
    return name in (_of_duckdb() if dialect == "duckdb" else _listed(family(dialect)))


def is_built_in_schema(name: str) -> bool:
    """As in `pg_catalog.lower()` and `NET.HOST()`."""
    return name.lower() in _listed("schemas")


def is_keyword(name: str) -> bool:
    """A word that parses as a column, and that no schema lists."""
    return name.lower() in _listed("keywords")


def is_unit(word: str, dialect: str | None) -> bool:
    """As in `dateadd(day, 1, d)`. Some dialects quote their units, and there such a word is a column."""
    if dialect in ("duckdb", "postgres") or family(dialect) == "trino":
        return False
    return word.lower() in _listed("units") or word.upper() in Dialect.DATE_PART_MAPPING


def makes_rows(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous) and isinstance(node.parent, exp.Dot) and name_of(node) == "generate_series":
        return is_built_in_schema(node.parent.this.name)
    return isinstance(node, _ROW_MAKERS) or (isinstance(node, exp.Func) and name_of(node) in _listed("makes rows"))


def is_tabular(name: str) -> bool:
    """Whether a function in a FROM makes its rows from its arguments alone."""
    return name in _listed("makes rows") or name in _listed("tabular")


def reads_files(node: exp.Expr) -> bool:
    return name_of(node) in _listed("reads files")


def is_aggregate(node: exp.Expr, dialect: str | None) -> bool:
    if isinstance(node, exp.Anonymous):
        return dialect == "duckdb" and _of_duckdb().get(name_of(node), False)
    return isinstance(node, exp.AggFunc) and not (isinstance(node, exp.Max | exp.Min) and node.expressions)


def is_next_value(node: exp.Expr) -> bool:
    """Of a sequence."""
    if isinstance(node, exp.Anonymous) or (isinstance(node, exp.Column) and node.table):
        return node.name.lower() == "nextval"
    return isinstance(node, exp.NextValueFor)


def is_row_position(name: str) -> bool:
    """A hidden column that tells where a row stands among the others."""
    return name.lower() in ("rownum", "rowid", "_rowid_", "ctid")


def sees_order(node: exp.Expr, named: Iterable[exp.Expr] = ()) -> bool:
    """Whether what it gives depends on the order in which rows come, if only among ties.

    `named` are the parts of a named window.
    """
    if isinstance(node, exp.Window):
        if isinstance(node.this, _RANKS):
            return False
        frames = (each for each in (*node.iter_expressions(), *named) if isinstance(each, exp.WindowSpec))
        return not isinstance(node.this, TOTALS) or any(each.text("kind").upper() == "ROWS" for each in frames)
    return isinstance(node, _ORDERED) or name_of(node) in _listed("sees order")


def _listed(heading: str) -> frozenset[str]:
    return _lists().get(heading, frozenset())


@cache
def _lists() -> dict[str, frozenset[str]]:
    sections = files(__package__).joinpath("functions.txt").read_text(encoding="utf-8").split("\n[")[1:]
    return {heading: frozenset(names.split()) for heading, names in (each.split("]\n") for each in sections)}


@cache
def _of_duckdb() -> dict[str, bool]:
    """Each with whether it aggregates."""
    import duckdb

    with duckdb.connect() as connection:
        query = """select lower(function_name), bool_and(function_type = 'aggregate') from duckdb_functions()
            where function_type in ('scalar', 'aggregate', 'macro', 'window') group by all"""
        return dict(connection.execute(query).fetchall())
