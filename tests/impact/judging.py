"""Seeded estates of SQL, and DuckDB's word on which of their tables a column really changes."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import product
from random import Random

import duckdb
import pyarrow as pa

from faucet_dagster.impact.decisions import impact_of
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.tracing import import_lineage
from tests.impact.random_queries import NAMES, Queries
from tests.impact.random_scripts import script, typed

SOURCES, WIDTH, CONSUMERS = 3, 6, 12
# A source's rows, a column's values, and its share of NULLs.
FILLINGS = [(48, range(8), 0.08), (30, range(5), 0.08)]
# Some dependencies show only with ties, and others with misses, with many groups or with a table that is nearly empty.
EVEN_FILLINGS = [(16, range(4), 0), (40, range(3), 0.1), (10, range(8), 0.1), (8, range(1, 3), 0), (30, range(12), 0.1)]
UNEVEN_FILLINGS = 10
# What follows a COALESCE shows only among many NULLs, and one side of a join only where few rows match.
SPARSE_FILLINGS, SPARSE_NULLS = 14, [0, 0.3, 0.6]
ROWS, NULLS = [1, 3, 6, 12, 24, 48], [0, 0, 0.1, 0.4]
VALUES = [range(2), range(3), range(4), range(2, 6), range(8), range(-3, 9), range(24)]
FEWEST_ROWS, MOST_ROWS, RUNAWAY_ROWS = 6, 300, 3_000

CHANGES = [
    lambda values, random: [random.randrange(9) for _ in values],
    lambda values, random: [None for _ in values],
    lambda values, random: [None if value is None else value * 3 - 7 for value in values],
    lambda values, random: [random.randrange(8)] * len(values),
]
FURTHER_CHANGES = [
    lambda values, random: [0 if value is None else value + 1 for value in values],
    lambda values, random: [random.choice([None, random.randrange(-20, 60)]) for _ in values],
]


@dataclass
class Consumer:
    name: str
    statements: list[str]
    reads: set[str]


@dataclass
class Score:
    """`verdicts` counts each pair of a decision and whether the consumer really changed."""

    verdicts: Counter = field(default_factory=Counter)
    wrong_allows: list[str] = field(default_factory=list)
    inexact: list[str] = field(default_factory=list)

    @property
    def decisions(self):
        return self.verdicts.total()

    @property
    def exact(self):
        return (self.verdicts["BLOCK", True] + self.verdicts["ALLOW", False]) / self.decisions

    @property
    def exact_if_all_are_blocked(self):
        return sum(count for (_, changed), count in self.verdicts.items() if changed) / self.decisions


def judged(seeds, folder):
    """Imports the estates' statements, shuffled over three files each, and holds each decision against DuckDB."""
    warehouses = [Warehouse(seed) for seed in seeds]
    for warehouse in warehouses:
        statements = warehouse.statements()
        warehouse.random.shuffle(statements)
        for n in range(3):
            (folder / f"{warehouse.schema}_{n}.sql").write_text("".join(f"{each};\n" for each in statements[n::3]))
    import_lineage(estate := Estate.around(folder), sorted(folder.glob("*.sql")), dialect="duckdb")
    graph, score = estate.graph(), Score()
    for warehouse in warehouses:
        decided = {name: impact_of(graph, graph.field(name)).decisions.values() for name in warehouse.columns}
        blocked = {name: {d.consumer.lower() for d in each if d.decision == "BLOCK"} for name, each in decided.items()}
        for name, changed in warehouse.changed_by_each_column(blocked).items():
            verdicts = {each.consumer.lower(): str(each.decision) for each in decided[name]}
            # A consumer that changes and is not even listed has been let through too.
            for consumer, verdict in (dict.fromkeys(sorted(changed), "ALLOW") | verdicts).items():
                score.verdicts[verdict, consumer in changed] += 1
                if verdict != ("BLOCK" if consumer in changed else "ALLOW"):
                    (score.wrong_allows if verdict == "ALLOW" else score.inexact).append(f"{name} {consumer} {verdict}")
    return score


class Warehouse:
    """The database holds each view as a table, so that one is computed again only if what it reads has changed."""

    def __init__(self, seed):
        self.random, self.schema = Random(seed), f"s{seed}"
        self.sources = {f"{self.schema}.raw{n}": self.random.sample(NAMES, WIDTH) for n in range(SOURCES)}
        self.columns = [f"{table}.{column}" for table, columns in self.sources.items() for column in columns]
        self.tables, self.consumers = dict(self.sources), []
        self._database = duckdb.connect(config={"threads": 1})
        self._database.execute(f"create schema {self.schema}")
        self._contents, self._built_from, self._parsed = {}, {}, {}
        self._first_filling = self._filling(*FILLINGS[0])
        self._results(self._first_filling, set(self.sources))
        while len(self.consumers) < CONSUMERS:
            self._try_a_consumer(f"{self.schema}.made{len(self.consumers)}")

    def statements(self):
        sources = [f"create table {table} ({typed(columns)})" for table, columns in self.sources.items()]
        return sources + [statement for consumer in self.consumers for statement in consumer.statements]

    def changed_by_each_column(self, suspects):
        """Where one of a column's `suspects` has not changed yet, further fillings try again to change it."""
        changed = {name: set() for name in self.columns}
        everything = dict.fromkeys(self.columns, frozenset(consumer.name for consumer in self.consumers))
        for filling in [self._first_filling, *(self._filling(*size) for size in FILLINGS[1:])]:
            self._try(filling, CHANGES, everything, changed)
        self._try_further(suspects, changed)
        self._database.close()
        return changed

    def _try_further(self, suspects, changed):
        self.random = Random(self.schema)
        further = [self._filling(*size) for size in EVEN_FILLINGS]
        for filling in further + [self._uneven_filling() for _ in range(UNEVEN_FILLINGS)]:
            self._try(filling, [CHANGES[0], self.random.choice(CHANGES[1:])], suspects, changed)
        for _ in range(SPARSE_FILLINGS):
            changes = [CHANGES[0], self.random.choice(FURTHER_CHANGES)]
            self._try(self._uneven_filling(SPARSE_NULLS), changes, suspects, changed)

    def _try(self, filling, changes, watched, changed):
        before = self._results(filling, {each for name in self.columns for each in watched[name] - changed[name]})
        for name, change in product(self.columns, changes):
            table, column = name.rsplit(".", 1)
            altered = filling[table] | {column: change(filling[table][column], self.random)}
            after = self._results(filling | {table: altered}, (watched[name] - changed[name]) & before.keys())
            changed[name] |= {each for each in after.keys() & before.keys() if after[each] != before[each]}

    def _results(self, filling, wanted):
        """Of the `wanted` consumers and those above them, but for any below one that has grown too large."""
        needed, results = set(wanted), {}
        for consumer in reversed(self.consumers):
            needed |= consumer.reads if consumer.name in needed else set()
        for table, columns in filling.items():
            if table in needed and self._contents.get(table) != columns:
                self._load(table, columns)
        for consumer in (each for each in self.consumers if each.name in needed):
            if all(name in results and results[name][0] <= RUNAWAY_ROWS for name in consumer.reads - filling.keys()):
                inputs = {name: self._contents[name] for name in consumer.reads}
                if self._built_from.get(consumer.name) != inputs:
                    self._contents[consumer.name], self._built_from[consumer.name] = self._build(consumer), inputs
                results[consumer.name] = self._contents[consumer.name]
        return results

    def _filling(self, *size):
        return {table: {name: self._cells(*size) for name in columns} for table, columns in self.sources.items()}

    def _uneven_filling(self, nulls=NULLS):
        """Each table has a size of its own. About half of the columns share their values, and so match."""
        choose, shared = self.random.choice, self.random.choice(VALUES)
        sizes = {table: choose(ROWS) for table in self.sources}
        return {
            table: {name: self._cells(sizes[table], choose([shared, choose(VALUES)]), choose(nulls)) for name in names}
            for table, names in self.sources.items()
        }

    def _cells(self, rows, values, nulls):
        return [None if self.random.random() < nulls else self.random.choice(values) for _ in range(rows)]

    def _load(self, table, columns):
        given = pa.table({name: pa.array(cells, pa.int64()) for name, cells in columns.items()})
        self._database.register("given", given).execute(f"create or replace table {table} as from given").fetchall()
        self._contents[table] = columns

    def _build(self, consumer):
        """How many rows it has, and a hash of them in which their order does not count."""
        create, *changes = consumer.statements
        content = f"select count(*), sum(hash(whole::varchar)) from {consumer.name} whole"
        text = ";".join([f"create or replace table {create.split(' ', 2)[2]}", *changes, content])
        if text not in self._parsed:
            self._parsed[text] = self._database.extract_statements(text)
        return [self._database.execute(statement).fetchall() for statement in self._parsed[text]][-1][0]

    def _try_a_consumer(self, name):
        """One is kept if it runs, and if it has enough rows and values for a dependency to show."""
        queries = Queries(self.random, self.tables)
        consumer = Consumer(name, script(name, queries), queries.read)
        try:
            rows, _ = self._build(consumer)
        except (duckdb.BinderException, duckdb.ParserException, duckdb.NotImplementedException):
            return
        variety = self._database.execute(f"select count(distinct columns(*)) from {name}")
        columns = [column.lower() for column, *_ in variety.description]
        if min(variety.fetchall()[0]) > 1 and FEWEST_ROWS <= rows <= MOST_ROWS:
            self.tables[name] = columns
            self.consumers.append(consumer)
