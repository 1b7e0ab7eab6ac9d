"""What a name means at one place in a statement."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Flow, Gap
from faucet_dagster.lineage.sql import gaps
from faucet_dagster.lineage.sql.dialects import family
from faucet_dagster.lineage.sql.functions import is_keyword
from faucet_dagster.lineage.sql.parsing import printed
from faucet_dagster.lineage.sql.relations import Output, Relation, Rest, Uses, merged, one_of, through

ColumnsOf = Callable[[Dataset], tuple[str, ...] | None]


@dataclass
class Reading:
    """One pass over a statement. `query` is given, as queries and expressions hold each other."""

    dialect: str | None
    columns_of: ColumnsOf
    query: Callable[[exp.Expr, "Scope"], Relation]
    with_expressions: bool = True
    gaps: dict[Gap, None] = field(default_factory=dict)
    tables: dict[Dataset, Relation] = field(default_factory=dict)
    table_nodes: list[exp.Table] = field(default_factory=list)
    shapes: list[Dataset] = field(default_factory=list)
    """Tables whose columns it copies, and not their rows."""

    @property
    def family(self) -> str:
        return family(self.dialect)

    def note(self, gap: Gap) -> None:
        self.gaps[gap] = None

    def text(self, node: exp.Expr) -> str:
        return printed(node, self.dialect) if self.with_expressions else ""

    def table(self, table: Dataset) -> Relation:
        if table not in self.tables:
            self.tables[table] = Relation.of_table(table, self.columns_of(table))
        return self.tables[table]

    def only(self, node: exp.Expr, understood: Collection[str]) -> None:
        """A clause that is not understood is a gap, so that one which sqlglot learns later cannot pass unseen."""
        for clause, value in node.args.items():
            if value and clause not in understood:
                self.note(gaps.unfollowed(f"a {clause.strip('_').upper()} clause"))

    def listed(self, relation: Relation) -> tuple[Output, ...]:
        """Its columns, for what needs all of them."""
        for rest in relation.unlisted:
            self.note(gaps.unknown_schema(rest.table.name) if rest.table else gaps.UNTOLD_COLUMNS)
        return relation.columns

    def whole(self, relation: Relation) -> Uses:
        """All that its columns are made from."""
        for table in (rest.table for rest in relation.unlisted if rest.table):
            self.note(gaps.unknown_schema(table.name))
        return merged([*(column.uses for column in relation.columns), *(rest.uses for rest in relation.rests)])

    def column(self, relation: Relation, name: str) -> Uses:
        if found := relation.named(name):
            return found[0].uses if len(found) == 1 else one_of(column.uses for column in found)
        return self.guess(name, relation.rests)

    def guess(self, name: str, rests: Sequence[Rest], rivals: int = 0) -> Uses:
        """For a name that no list has. It has `rivals` other meanings."""
        rests = [rest for rest in rests if fold(name) not in rest.without]
        possible = [rest for rest in rests if not rest.is_listed]
        tables = list(dict.fromkeys(rest.table for rest in possible if rest.table))
        if tables and len(tables) + rivals > 1:
            self.note(gaps.ambiguous(name, tables[0].name))
        if possible or rivals or is_keyword(name):
            return one_of(rest.column(name) for rest in possible)
        self.note(gaps.missing_column(name, list(dict.fromkeys(rest.table.name for rest in rests if rest.table))))
        return merged(rest.column(name) for rest in rests)


@dataclass(frozen=True)
class Source:
    """Something in a FROM. `path` is its alias, or else its whole name, folded."""

    path: tuple[str, ...]
    relation: Relation

    def is_called(self, qualifier: Sequence[str]) -> bool:
        shared = min(len(qualifier), len(self.path))
        return shared > 0 and tuple(map(fold, qualifier[-shared:])) == self.path[-shared:]


@dataclass
class Scope:
    """`joined` is what a star gives. One that `is_beside` a subquery is seen from it only in some dialects."""

    reading: Reading
    outer: "Scope | None" = None
    ctes: Mapping[str, Relation] = field(default_factory=dict)
    sources: tuple[Source, ...] = ()
    joined: Relation = field(default_factory=Relation)
    aliases: dict[str, Uses] = field(default_factory=dict)
    windows: Mapping[str, exp.Expr] = field(default_factory=dict)
    is_beside: bool = False

    def inner(self) -> "Scope":
        return Scope(self.reading, self, self.ctes)

    def adding(self, name: str, relation: Relation) -> "Scope":
        """With a source that only its name finds."""
        return replace(self, sources=(*self.sources, Source((name,), relation)))

    def source(self, qualifier: Sequence[str]) -> Relation | None:
        return next((found[0] for scope in self._outward() if (found := scope._called(qualifier))), None)

    def lists(self, name: str) -> bool:
        return any(s.joined.named(name) or fold(name) in s.aliases or s._called([name]) for s in self._outward())

    def may_have(self, name: str) -> bool:
        return self.lists(name) or any(scope.joined.unlisted for scope in self._outward())

    def resolve(self, parts: Sequence[str], *, aliases_too: bool = False) -> Uses:
        """Dialects differ on whether an alias hides a column. With `aliases_too` a name counts as both."""
        if len(parts) == 1:
            return self._bare(parts[0], aliases_too)
        unlisted: tuple[Relation, Sequence[str]] | None = None
        for scope in self._outward():
            for cut in range(len(parts) - 1, 0, -1):
                for relation in scope._called(parts[:cut]):
                    if relation.named(parts[cut]) or relation.unlisted:
                        return self._within(relation, parts[cut:])
                    unlisted = unlisted or (relation, parts[cut:])
            if scope.joined.named(parts[0]):
                return self._within(scope.joined, parts)
        return self._within(*unlisted) if unlisted else _field(self._bare(parts[0], aliases_too), parts)

    def _within(self, relation: Relation, parts: Sequence[str]) -> Uses:
        return _field(self.reading.column(relation, parts[0]), parts)

    def _bare(self, name: str, aliases_too: bool) -> Uses:
        found: list[Uses] = []
        aliased: list[Uses] = []
        rests: list[Rest] = []
        whole_rows: list[Relation] = []
        for scope in self._outward():
            if scope.is_beside and (found or any(not rest.is_listed for rest in rests)):
                continue
            is_column = bool(scope.joined.named(name))
            if scope.aliases and (aliases_too or not is_column) and fold(name) in scope.aliases:
                aliased.append(scope.aliases[fold(name)])
            if is_column:
                found.append(self.reading.column(scope.joined, name))
                if self.reading.family == "bigquery":  # There the name of a table wins over that of a column.
                    found += (through(self.reading.whole(row), Flow.TRANSFORMATION) for row in scope._called([name]))
                if not scope.is_beside:
                    break
            else:
                whole_rows += scope._called([name])
                rests += scope.joined.rests
        if whole_rows and not found and not aliased:
            found.append(through(self.reading.whole(whole_rows[0]), Flow.TRANSFORMATION))
        if not (found or aliased) or any(not rest.is_listed and fold(name) not in rest.without for rest in rests):
            found.append(self.reading.guess(name, rests, rivals=len(found)))
        return found[0] if len(found) == 1 and not aliased else one_of([*aliased, *found])

    def _called(self, qualifier: Sequence[str]) -> list[Relation]:
        """The nearest in length first, as `raw.orders` and `orders` can be in one FROM."""
        found = [source for source in self.sources if source.is_called(qualifier)]
        return [source.relation for source in sorted(found, key=lambda each: abs(len(each.path) - len(qualifier)))]

    def _outward(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope is not None:
            yield scope
            scope = scope.outer


def _field(uses: Uses, parts: Sequence[str]) -> Uses:
    """A field of a struct counts as its whole column."""
    return uses if len(parts) == 1 else through(uses, Flow.TRANSFORMATION, ".".join(parts))
