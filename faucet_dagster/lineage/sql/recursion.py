"""How often a recursive CTE can go round, where a counter in it says so."""

from sqlglot import exp

from faucet_dagster.core.names import fold
from faucet_dagster.lineage.sql.functions import makes_rows
from faucet_dagster.lineage.sql.relations import Relation


def most_rounds(body: exp.Expr, name: str, start: Relation) -> int | None:
    """For `SELECT 0 UNION ALL SELECT n + 1 FROM name WHERE n < 3`, in which `start` is what the first SELECT gives."""
    first, step = body.this, body.expression
    if not (isinstance(body, exp.Union) and _is_plain(first) and _is_plain(step)) or body.args.get("by_name"):
        return None
    if not _only_filters(step, name) or not len(first.expressions) == len(step.expressions) == len(start.columns):
        return None
    where = step.args["where"].this
    for test in where.flatten() if isinstance(where, exp.And) else [where]:
        for column, begins, goes_on in zip(start.columns, first.expressions, step.expressions, strict=True):
            counter = exp.column(fold(column.name))
            is_counter = goes_on.unalias() == exp.Add(this=counter.copy(), expression=exp.Literal.number(1))
            is_bounded = isinstance(test, exp.LT) and test.this == counter and test.expression.is_int
            is_hidden = any(fold(item.alias) == counter.name for item in step.expressions if item is not goes_on)
            if is_counter and is_bounded and not is_hidden and begins.unalias().is_int:
                return max(1, int(test.expression.to_py() - begins.unalias().to_py()))
    return None


def _is_plain(select: exp.Expr) -> bool:
    """Each of its items is one column."""
    if not isinstance(select, exp.Select):
        return False
    parts = (part for item in select.expressions for part in item.walk())
    return not any(isinstance(part, exp.Star | exp.Columns) or makes_rows(part) for part in parts)


def _only_filters(step: exp.Expr, name: str) -> bool:
    if {clause for clause, given in step.args.items() if given} != {"expressions", "from_", "where"}:
        return False
    table = step.args["from_"].this
    return isinstance(table, exp.Table) and [*table.iter_expressions()] == [table.this] and fold(table.name) == name
