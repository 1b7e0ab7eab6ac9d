"""The column edges of a run, from its trace."""

from collections.abc import Mapping, Sequence

from faucet_dagster.core.lineage import THROUGH_QUERY, ColumnEdge, Dataset, DatasetColumn, EdgeKind
from faucet_dagster.core.names import dotted, fold
from faucet_dagster.guardrails.masking.stage import Masking
from faucet_dagster.transforms.trace import Origin, Trace, Traced


class InputOrigins:
    """Which dataset columns stand behind the input's. A column that the input does not show has none."""

    def __init__(
        self, datasets: Sequence[Dataset], origins: Mapping[str, Sequence[DatasetColumn]] | None, shown: Sequence[str]
    ) -> None:
        self.as_is = origins is None
        known = origins if origins is not None else {name: [DatasetColumn(datasets[0], name)] for name in shown}
        self._origins = {fold(name): columns for name, columns in known.items()}

    def of(self, root: Traced) -> list[DatasetColumn]:
        columns = self._origins.get(fold(root.origin.name), ())
        if self.as_is and root.type is not None:
            return [DatasetColumn(column.dataset, dotted((column.name, *root.path))) for column in columns]
        return list(columns)


def column_edges(
    trace: Trace, masking: Masking, outputs: Sequence[str], origins: InputOrigins
) -> tuple[ColumnEdge, ...]:
    # Of a query it is proven which columns feed each of its own, and not that it leaves them unchanged.
    first = [] if origins.as_is else [THROUGH_QUERY]
    edges = []
    for name in outputs:
        value, masked = trace.outputs[name], masking.masks_column(name)
        steps = [*first, *_expressions(value.origin), *(f"cast to {cast.name}" for cast in value.casts)]
        kind = EdgeKind.TRANSFORMATION if steps or masked else EdgeKind.IDENTITY
        edges += [
            ColumnEdge(source, name, kind, "; ".join(steps), masked)
            for root in value.roots()
            for source in origins.of(root)
        ]
    for condition in trace.filters:
        roots = (root for value in condition.inputs for root in value.roots())
        edges += [
            ColumnEdge(source, None, EdgeKind.FILTER, condition.expression or "")
            for root in roots
            for source in origins.of(root)
        ]
    return tuple(dict.fromkeys(edges))


def _expressions(origin: Origin) -> list[str]:
    """Each expression on the way to a value, the earliest first."""
    found: dict[Origin, str] = {}

    def visit(each: Origin) -> None:
        if each.expression is not None and each not in found:
            for value in each.inputs:
                visit(value.origin)
            found[each] = each.expression

    visit(origin)
    return [expression if each is origin else f"{each.name} = {expression}" for each, expression in found.items()]
