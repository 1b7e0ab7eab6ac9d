"""One row-wise SQL expression."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from faucet_dagster.core.names import FieldPath, fold

TABLE = "page"


@dataclass(frozen=True)
class Read:
    """A name in an expression. One that is not `certain` counts only if there is such a column.

    It `may_be_text` where a function, LIKE or a slice takes it, as no comparison can change its meaning there.
    """

    path: FieldPath
    certain: bool = True
    tests_null_only: bool = False
    may_be_text: bool = False


@dataclass(frozen=True)
class Expression:
    """`shown` is its text less the constants that may be data. `is_column` if it is only a column's name.

    `outline` lacks only its strings. Stored digests are made of it, so its form is fixed, and it is never shown.
    """

    sql: str = field(repr=False)
    reads: tuple[Read, ...]
    shown: str
    outline: str = field(repr=False)
    is_column: bool = False

    def resolve(self, columns: Iterable[str]) -> list[Read]:
        """Its reads, each led by a column's own spelling, with `page.` taken off. Unknown names stay as written."""
        spelling = {fold(name): name for name in columns}
        resolved = []
        for read in self.reads:
            path = read.path
            if len(path) > 1 and fold(path[0]) == TABLE and (fold(path[1]) in spelling or TABLE not in spelling):
                path = path[1:]
            if read.certain or fold(path[0]) in spelling:
                resolved.append(replace(read, path=(spelling.get(fold(path[0]), path[0]), *path[1:])))
        return resolved
