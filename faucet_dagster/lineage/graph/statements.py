"""Analyses the SQL that still counts, each statement after those that define what it reads."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.lineage.evidence import Analysis, Effect, Evidence, Gap, Statement
from faucet_dagster.lineage.graph.release import release
from faucet_dagster.lineage.graph.schemas import Root, Schemas


@dataclass(eq=False)
class JobStatement:
    """A statement at its `position` in a job. `gaps` are those that only other evidence shows it to have."""

    evidence: Evidence
    position: int
    statement: Statement
    gaps: tuple[Gap, ...] = ()


def analysed(evidence: Sequence[Evidence], root: Root, schemas: Schemas) -> list[JobStatement]:
    """The statements that still count, each analysed against today's `schemas`, to which it adds what it defines."""
    everything = [JobStatement(each, *numbered) for each in evidence for numbered in enumerate(each.statements)]
    outdated = set(_outdated(everything, root))
    standing = [placed for placed in everything if placed not in outdated]
    for placed in _definitions_first(standing, root):
        analysis = placed.statement.analysis
        if analysis is None or not _holds(analysis, schemas):
            analysis = _analyse(placed.statement, schemas)
            placed.statement = replace(placed.statement, analysis=analysis)
        placed.gaps = tuple(_positional_gaps(placed.statement, analysis, schemas))
        schemas.add(analysis.descriptions, placed.evidence)
    return standing


def _positional_gaps(statement: Statement, analysis: Analysis, schemas: Schemas) -> Iterator[Gap]:
    """Analyses it again for each table whose columns may be in another order, to see whether that order matters."""
    for table, names in analysis.assumed:
        if not names or schemas.is_ordered(table):
            continue
        from faucet_dagster.lineage.sql.analysis import analyse

        rotated = dict(analysis.assumed) | {table: (*names[1:], names[0])}
        other = analyse(statement, rotated.get)
        if _edges(other) != _edges(analysis):
            problem = f"it takes the columns of {table.name} by position, and their order is not certain"
            yield Gap(problem, "List the columns by name, or import one CREATE TABLE of the table as it is now.")
        for description in set(analysis.descriptions) - set(other.descriptions):
            schemas.mark_unordered(description.dataset)


def _edges(analysis: Analysis) -> set[tuple[Dataset, str | None, str | None]]:
    return {(edge.source, edge.source_column, edge.column) for made in analysis.derivations for edge in made.edges}


def _holds(analysis: Analysis, schemas: Schemas) -> bool:
    return analysis.release == release() and all(schemas.names(table) == columns for table, columns in analysis.assumed)


def _analyse(statement: Statement, schemas: Schemas) -> Analysis:
    from faucet_dagster.lineage.sql.analysis import analyse

    assumed: dict[Dataset, tuple[str, ...] | None] = {}
    analysis = analyse(statement, lambda table: assumed.setdefault(table, schemas.names(table)))
    return replace(analysis, assumed=tuple(assumed.items()), release=release())


def _outdated(everything: Sequence[JobStatement], root: Root) -> Iterator[JobStatement]:
    definitions: dict[Dataset, list[JobStatement]] = defaultdict(list)
    for placed in everything:
        if placed.statement.effect.derives:
            definitions[root(placed.statement.writes[0])].append(placed)
    for table, rivals in definitions.items():
        for old in rivals if len(rivals) > 1 else ():
            if any(_replaces(new, old, table, root) for new in rivals):
                yield old


def _replaces(new: JobStatement, old: JobStatement, table: Dataset, root: Root) -> bool:
    """Scripts may define one scratch table or view in turn, and what was copied from the first stays copied."""
    if new.evidence is old.evidence:
        is_later, since = new.position > old.position, old.evidence.statements[old.position + 1 : new.position]
    else:
        is_later = new.evidence.observed_at > old.evidence.observed_at
        since = old.evidence.statements
    copies = (each for each in since if each.effect is not Effect.VIEW)
    return is_later and not any(table in map(root, each.reads) for each in (new.statement, *copies))


def _definitions_first(statements: Sequence[JobStatement], root: Root) -> Iterator[JobStatement]:
    """A depth-first walk with a stack of its own, as a chain of views can be long. A cycle is cut where it closes."""
    shapers: dict[Dataset, list[JobStatement]] = defaultdict(list)
    for placed in sorted(statements, key=lambda placed: placed.statement.sql[:5].lower() == "alter"):
        for table in placed.statement.writes if placed.statement.effect is not Effect.CHANGE else ():
            shapers[root(table)].append(placed)

    def needs(placed: JobStatement) -> Iterator[JobStatement]:
        """What shapes a table comes after its CREATE and its earlier ALTERs, and before its later ones."""
        statement = placed.statement
        for table in (*statement.reads, *(() if statement.effect.derives else statement.writes)):
            others = shapers[root(table)]
            yield from (
                others[: others.index(placed)] if statement.effect is Effect.SHAPE and placed in others else others
            )

    seen: set[JobStatement] = set()
    for start in statements:
        stack = [] if start in seen else [(start, needs(start))]
        seen.add(start)
        while stack:
            if (needed := next((each for each in stack[-1][1] if each not in seen), None)) is None:
                yield stack.pop()[0]
            else:
                seen.add(needed)
                stack.append((needed, needs(needed)))
