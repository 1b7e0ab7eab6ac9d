"""What SQL can hide, each with its cure. They are built from names, never from values."""

from faucet_dagster.lineage.evidence import Gap

_DESCRIBE = "Import its CREATE TABLE, a dbt catalog, or an event with its schema"
_WRITE_OUT = "Write out what the function does, or check the dialect."

UNPARSED = Gap("its SQL did not parse", "Correct the SQL, or name its dialect with --dialect.", hides_inputs=True)
TEMPLATE = Gap("its SQL is a template", "Import the SQL that the template renders.", hides_inputs=True)
DYNAMIC_NAME = Gap("it reads a name that is only known when it runs", "Write the name out.", hides_inputs=True)
COPIED = Gap("a COPY does not say which column goes where", "Write it as a query, or import its OpenLineage events.")
REORDERED = Gap("an ALTER changes the order of its columns", "Import the CREATE TABLE of the table as it is now.")
UNTOLD_COLUMNS = Gap("some of its columns are named by the data, and not by the SQL", "List the columns by name.")
ASSIGNED = Gap("it sets a variable while it reads rows", "Use a window function or a subquery.")
MISCOUNTED = Gap(
    "it pairs two lists of columns by position, and their lengths differ",
    "List the columns on both sides, or import the tables as they are now.",
)


def unfollowed(construct: str) -> Gap:
    cure = "Write it with plain queries, or import its OpenLineage events."
    return Gap(f"it uses {construct}, which lineage does not follow", cure, hides_inputs=True)


def unknown_function(name: str) -> Gap:
    return Gap(f"it calls {name}(), an unknown function that may read any table", _WRITE_OUT, hides_inputs=True)


def is_unknown_function(gap: Gap) -> bool:
    return gap.cure == _WRITE_OUT


def unknown_schema(table: str) -> Gap:
    return Gap(f"it needs the columns of {table}, whose schema is unknown", f"{_DESCRIBE}, or name the columns.")


def ambiguous(column: str, table: str) -> Gap:
    problem = f"the column '{column}' may or may not be from {table}, whose schema is unknown"
    return Gap(problem, f"{_DESCRIBE}, or write the table's name before the column's.")


def missing_column(column: str, tables: list[str]) -> Gap:
    """One that no table can have is a variable, which may hold anything."""
    where = f"not a known column of {' or '.join(tables[:5])}" if tables else "not a column of what it reads"
    cure = "Correct the name, or import the table as it is now."
    return Gap(f"it names '{column}', which is {where}", cure, hides_inputs=not tables)


def carried(name: str) -> Gap:
    return Gap(f"it uses {name}, which the script fills from a table", "Read that table in the statement itself.")
