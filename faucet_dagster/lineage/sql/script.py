"""The statements of a script that bear on lineage, each with the tables that it writes and reads."""

import re
from collections.abc import Iterator

from msgspec.structs import replace
from sqlglot import exp

from faucet_dagster.core.identity import BARE
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.sql.constants import without_constants
from faucet_dagster.lineage.evidence import Effect, Gap, Statement
from faucet_dagster.lineage.sql import gaps
from faucet_dagster.lineage.sql.analysis import followed
from faucet_dagster.lineage.sql.dialects import checked_dialect, grammar
from faucet_dagster.lineage.sql.functions import reads_files
from faucet_dagster.lineage.sql.kinds import Kind, construct_of, is_template, kind_of, variables_set, writes_tables
from faucet_dagster.lineage.sql.lexing import code_of
from faucet_dagster.lineage.sql.mentions import tables_named, words_in
from faucet_dagster.lineage.sql.parsing import parse
from faucet_dagster.lineage.sql.queries import query
from faucet_dagster.lineage.sql.redacting import without_rows, without_secrets
from faucet_dagster.lineage.sql.scope import Reading
from faucet_dagster.lineage.sql.session import Session
from faucet_dagster.lineage.sql.splitting import Piece, Splitter
from faucet_dagster.lineage.sql.tables import is_file

NAMELESS = "sql"
"""The namespace of a stand-in for what a statement may write, when it names no table."""
_BEFORE_ROWS = re.compile(r"(?:insert|replace)\b[^']*?\bvalues\b(?!.*\bselect\s.*\sfrom\s)", re.IGNORECASE | re.DOTALL)


def statements_in(text: str, dialect: str | None, file_name: str) -> tuple[Statement, ...]:
    """A statement that cannot be followed keeps no SQL, as values cannot be told in it. It writes all it names."""
    return tuple(_Script(text, checked_dialect(dialect), file_name).statements())


def query_statement(sql: str, dialect: str | None, output: Dataset, place: str) -> Statement:
    """For a bare query that makes `output`. One that does not parse has no SQL, as values cannot be told in it."""
    dialect = checked_dialect(dialect)
    sql = without_secrets(sql.strip(), dialect)
    tree, reading = parse(sql, dialect), _first_reading(dialect)
    if not isinstance(tree, exp.Query | exp.Values) or tree.find(exp.Into) or is_template(code_of(sql, dialect)):
        return Statement("", dialect, Effect.VIEW, (output,), tables_named(sql, dialect), place)
    stored = without_constants(sql, tree, grammar(dialect), reads_files)
    statement = Statement(stored, dialect, Effect.VIEW, (output,), (), place)
    if isinstance(followed(tree, reading, statement), Gap):
        return replace(statement, reads=tables_named(sql, dialect))
    return replace(statement, reads=tuple(reading.tables))


def _first_reading(dialect: str | None) -> Reading:
    """With no schemas, which is enough to tell tables from CTEs and aliases."""
    return Reading(dialect, lambda _: None, query, with_expressions=False)


class _Script:
    def __init__(self, text: str, dialect: str | None, file_name: str) -> None:
        self._dialect, self._file_name = dialect, file_name
        self._splitter, self._session = Splitter(text, dialect), Session(dialect)
        self._idle: set[str] = set()

    def statements(self) -> Iterator[Statement]:
        for piece in self._splitter:
            if (statement := self._statement(piece)) is not None:
                yield self._with_variables(statement, piece)

    def _statement(self, piece: Piece) -> Statement | None:
        sql = without_rows(piece.sql, self._dialect)
        if sql in self._idle:  # A dump repeats one INSERT.
            return None
        code = code_of(sql, self._dialect)
        kind = kind_of(code)
        if kind is Kind.PROGRAM or (kind is Kind.FUNCTION and writes_tables(sql)):
            return self._unseen(piece, gaps.unfollowed(construct_of(code)), in_strings=True)
        if kind is Kind.FUNCTION or (kind is not Kind.PLAIN and ";" not in piece.sql):
            return self._aside(piece, kind, code)
        tree = None if is_template(code) else parse(sql := without_secrets(sql, self._dialect), self._dialect)
        if (tree is None or self._splitter.runs_on(sql)) and (shorter := self._splitter.cut_short(piece)):
            return self._unseen(shorter, gaps.UNPARSED) if kind is Kind.PLAIN else self._aside(shorter, kind, code)
        if kind is not Kind.PLAIN:
            return self._aside(piece, kind, code)
        if tree is None:
            return self._unseen(piece, gaps.TEMPLATE if is_template(code) else gaps.UNPARSED)
        return self._followed(piece, sql, tree)

    def _followed(self, piece: Piece, sql: str, tree: exp.Expr) -> Statement | None:
        reading = _first_reading(self._dialect)
        writes = followed(tree, reading)
        if isinstance(writes, Gap):
            return self._unseen(piece, writes)
        is_constant = isinstance(tree, exp.Insert) and not (reading.tables or reading.gaps or re.search("[@$]", sql))
        if not writes or is_constant:
            self._idle.add(sql)
            return None
        nodes = [write.node for write in writes if write.node]
        is_new = isinstance(tree, exp.Create | exp.Query)
        qualified = self._session.qualified(sql, [*reading.table_nodes, *nodes], nodes if is_new else [])
        if qualified != sql:
            if (again := parse(qualified, self._dialect)) is None:
                return self._unseen(piece, gaps.UNPARSED)
            tree, reading = again, _first_reading(self._dialect)
            if isinstance(writes := followed(tree, reading), Gap):
                return self._unseen(piece, writes)
        written = tuple(dict.fromkeys(write.table for write in writes))
        reads = tuple(dict.fromkeys((*reading.tables, *reading.shapes)))
        stored = without_constants(qualified, tree, grammar(self._dialect), reads_files)
        return Statement(stored, self._dialect, writes[0].effect, written, reads, self._place(piece))

    def _aside(self, piece: Piece, kind: Kind, code: str) -> Statement | None:
        """For what is not a query or a change."""
        if kind is Kind.COPY:
            return self._copy(piece, code)
        self._session.follow(piece.sql)
        if kind in (Kind.VARIABLE, Kind.FUNCTION):
            self._session.fill(variables_set(code), self._tables(piece, in_strings=True), piece.sql)
        return None

    def _copy(self, piece: Piece, code: str) -> Statement | None:
        """Its first name is written, unless it copies TO a file."""
        tables = self._tables(piece)
        if re.search(r"(?i)\bto\s+stdout\b", code):
            return None
        is_export = bool(re.search(r"(?i)\bto\s+''", code))
        writes, reads = (tables[-1:], tables[:-1]) if is_export else (tables[:1], tables[1:])
        is_clear = writes and (
            (writes[0].namespace != BARE or is_file(writes[0].name))
            if is_export
            else re.search(r"(?i)\b(from\s+(''|@)|into\s+'')", code)
        )
        if not is_clear:
            return self._unseen(piece, gaps.unfollowed("a COPY"))
        return Statement("", self._dialect, Effect.CHANGE, writes, reads, self._place(piece), gaps=(gaps.COPIED,))

    def _unseen(self, piece: Piece, gap: Gap, *, in_strings: bool = False) -> Statement:
        place = self._place(piece)
        tables = self._tables(piece, in_strings=in_strings)
        writes = tables or (Dataset(NAMELESS, place),)
        words = words_in(self._naming(piece), self._dialect) if gap == gaps.UNPARSED else ()
        return Statement("", self._dialect, Effect.CHANGE, writes, tables, place, gaps=(gap,), words=words)

    def _tables(self, piece: Piece, *, in_strings: bool = False) -> tuple[Dataset, ...]:
        return tables_named(self._naming(piece), self._dialect, in_strings=in_strings)

    def _naming(self, piece: Piece) -> str:
        """With its quotes out of step, the values of a row would pass for names."""
        head = _BEFORE_ROWS.match(piece.sql)
        return without_secrets(head[0] if head else piece.sql, self._dialect)

    def _with_variables(self, statement: Statement, piece: Piece) -> Statement:
        carried = self._session.carried_into(piece.sql)
        behind = tuple(dict.fromkeys(table for tables in carried.values() for table in tables))
        return replace(statement, expects=behind, gaps=(*statement.gaps, *map(gaps.carried, carried)))

    def _place(self, piece: Piece) -> str:
        return f"{self._file_name}:{piece.line}"
