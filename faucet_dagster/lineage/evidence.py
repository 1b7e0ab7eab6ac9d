"""What one job is known to do with columns. Every importer gives this, and the ledger keeps it.

A dataset is named as its producer names it. Which names mean one table is settled when the graph is built.
"""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from faucet_dagster.core.lineage import Dataset

EVIDENCE_VERSION = 1


class _Part(Struct, frozen=True, omit_defaults=True):
    pass


class Flow(StrEnum):
    """What a column does to another, or to a result's rows."""

    IDENTITY = "identity"
    TRANSFORMATION = "transformation"
    AGGREGATION = "aggregation"
    CONDITION = "condition"
    WINDOW = "window"
    FILTER = "filter"
    JOIN = "join"
    GROUP = "group"
    DISTINCT = "distinct"
    SORT = "sort"

    @property
    def carries_value(self) -> bool:
        """A condition does, as its outcome tells something of the value."""
        return self in (Flow.IDENTITY, Flow.TRANSFORMATION, Flow.AGGREGATION, Flow.CONDITION)


class Edge(_Part, frozen=True):
    """From a column of `source` to one of the result.

    With no `source_column`, it starts at which rows the source has. With no `column`, it decides the result's rows.
    """

    source: Dataset
    source_column: str | None
    column: str | None
    flow: Flow
    expression: str = ""
    masked: bool = False


class Gap(_Part, frozen=True):
    """What could not be seen, and how to close that. One that `hides_inputs` may also read what is not listed."""

    problem: str
    cure: str
    hides_inputs: bool = False


class Derivation(_Part, frozen=True):
    """How one dataset is made.

    The rows of its `inputs` decide the rows of the result. What it only `mentions`, as in a scalar subquery or an
    unused CTE, reaches the result by its edges alone. A `fallback` counts only for inputs that no other one has.
    """

    output: Dataset
    inputs: tuple[Dataset, ...] = ()
    edges: tuple[Edge, ...] = ()
    gaps: tuple[Gap, ...] = ()
    mentions: tuple[Dataset, ...] = ()
    fallback: bool = False
    sql: str = ""

    @property
    def sources(self) -> list[Dataset]:
        """All that it reads."""
        return list(dict.fromkeys([*self.inputs, *self.mentions, *(edge.source for edge in self.edges)]))


class Column(_Part, frozen=True):
    name: str
    type: str = ""
    tags: tuple[str, ...] = ()


class Extent(StrEnum):
    """How much a list of columns says."""

    DEFINED = "defined"
    """These and no others, as a CREATE gives them. It outdates what was said before."""
    SEEN = "seen"
    """All that there were, when someone looked."""
    PARTIAL = "partial"


class Description(_Part, frozen=True):
    """What is known of a dataset. `aliases` are other names of the very same dataset."""

    dataset: Dataset
    columns: tuple[Column, ...] = ()
    extent: Extent = Extent.PARTIAL
    aliases: tuple[Dataset, ...] = ()
    owner: str = ""
    about: str = ""
    is_quarantine: bool = False


class Effect(StrEnum):
    VIEW = "view"
    """Defines what it writes, for every reader: a view, or a dbt model."""
    TABLE = "table"
    """CREATE TABLE AS."""
    SHAPE = "shape"
    """ALTER, or a CREATE that only lists columns."""
    CHANGE = "change"
    """INSERT, MERGE, UPDATE, DELETE, or what did not parse."""

    @property
    def derives(self) -> bool:
        return self in (Effect.VIEW, Effect.TABLE)


class Ordering(_Part, frozen=True):
    """What a statement does with the order of rows. Here an edge with no `source_column` starts at its source's order.

    `keys` give the order of `output`. What `takes` an input's first rows, as a LIMIT does, depends on its keys.
    """

    output: Dataset
    keys: tuple[Edge, ...] = ()
    takes: tuple[Edge, ...] = ()


class Analysis(_Part, frozen=True):
    """What one statement does with each column.

    It holds for the `release` that made it, while each table has the columns that it `assumed` (None: unknown ones).
    """

    derivations: tuple[Derivation, ...] = ()
    descriptions: tuple[Description, ...] = ()
    assumed: tuple[tuple[Dataset, tuple[str, ...] | None], ...] = ()
    orderings: tuple[Ordering, ...] = ()
    release: str = ""


class Statement(_Part, frozen=True):
    """SQL, which the graph analyses once the tables that it reads are known, and again when they change.

    If `sql` is a bare query, `writes` is the one table that it makes. What it `expects` to read and is not seen to,
    is a gap, as are its own `gaps`. `place` is its file and line. One that does not parse has the `word_mark` of each
    of its `words`, as any of them may be a table.
    """

    sql: str
    dialect: str | None
    effect: Effect
    writes: tuple[Dataset, ...]
    reads: tuple[Dataset, ...]
    place: str = ""
    expects: tuple[Dataset, ...] = ()
    gaps: tuple[Gap, ...] = ()
    analysis: Analysis | None = None
    words: tuple[int, ...] = ()


class Evidence(_Part, frozen=True):
    """One version of a job, which replaces those observed before it. One that holds nothing takes the job away.

    `job` is `KIND:NAME`, where the kind is run, sql, dbt, openlineage, dagster or datahub.
    """

    job: str
    observed_at: datetime
    derivations: tuple[Derivation, ...] = ()
    descriptions: tuple[Description, ...] = ()
    statements: tuple[Statement, ...] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.derivations or self.descriptions or self.statements)
