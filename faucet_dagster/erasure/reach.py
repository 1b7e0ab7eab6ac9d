"""Every dataset that a person's rows may be in, and the columns by which they can be found there."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.erasure.dataset_map import DatasetMap
from faucet_dagster.erasure.holds import why_held
from faucet_dagster.erasure.routes import PipelineRoute, Route
from faucet_dagster.guardrails.suppress.cells import Identifier
from faucet_dagster.project.blocks.datasets import DatasetConfig
from faucet_dagster.project.stores import DataStore, Role
from faucet_dagster.project.suppression.binding import listed_name, named_by
from faucet_dagster.project.suppression.erased_list import Columns

_Identifiers = dict[Dataset, list[Identifier]]


@dataclass(frozen=True)
class Reached:
    """A dataset that may have the person's rows, with the `identifiers` to search it by.

    If it `links_aliases`, the identifiers in one row are one person's. `gaps` in its lineage may hide more, and the
    datasets in `kept_upstream` have a hold or a duty.
    """

    key: Dataset
    name: str
    owner: str | None
    declared: DatasetConfig
    store: DataStore | None
    identifiers: Sequence[Identifier]
    links_aliases: bool
    why_no_identifier: str
    gaps: Sequence[str]
    kept_upstream: Sequence[str]


class Reach:
    """Follows identifiers upstream from each declared `subject`, and from there downstream."""

    def __init__(self, dataset_map: DatasetMap) -> None:
        self.dataset_map = dataset_map
        self.estate = dataset_map.estate
        declared = {key: own for key in dataset_map.declared if (own := named_by(dataset_map.config(key)))}
        if not declared:
            cure = "Give a dataset its subject: {email: COLUMN}."
            raise dataset_map.estate.error(("datasets",), f"nothing says where people are found. {cure}")
        _refuse_stray_holds(dataset_map)
        self._declared = declared
        self._certain = self._follow_up()
        self._mixed: _Identifiers = defaultdict(list)
        self._identifiers = self._follow_down()
        while self._note_mixed():
            self._identifiers = self._follow_down()
        possible = sorted(dataset_map.with_unknown_inputs - self._identifiers.keys(), key=listed_name)
        self._names = dataset_map.names([*self._identifiers, *possible])
        self.datasets = sorted(map(self._reached, self._names), key=lambda each: each.name)

    def identifiers(self, dataset: Dataset) -> Sequence[Identifier]:
        return self._identifiers.get(self.dataset_map.key(dataset), ())

    def columns(self) -> Columns:
        """Each dataset's identifier columns, for the suppression list, under every name that the dataset has."""

        def names(key: Dataset) -> list[str]:
            node = self.dataset_map.nodes.get(key)
            return sorted(set(map(listed_name, (key, *(node.names if node else ())))))

        identifiers = {name: found for key, found in self._identifiers.items() if found for name in names(key)}
        return Columns(
            {name: [(kind, field) for kind, field in identifiers[name]] for name in sorted(identifiers)},
            {name: names(key) for key, name in self.dataset_map.declared.items()},
        )

    def _follow_up(self) -> _Identifiers:
        def sources(key: Dataset, identifiers: list[Identifier]) -> Iterator[tuple[Dataset, list[Identifier]]]:
            for route in self.dataset_map.arriving[key] if not self._is_quarantine(key) else ():
                if any(route.fills(each.field) for each in identifiers):
                    yield route.source, route.up(identifiers)

        return self._spread(self._declared, sources)

    def _follow_down(self) -> _Identifiers:
        def targets(key: Dataset, identifiers: list[Identifier]) -> Iterator[tuple[Dataset, list[Identifier]]]:
            for route in self.dataset_map.leaving[key]:
                arrived = [] if self._is_quarantine(route.target) else route.down(identifiers)
                yield route.target, [each for each in arrived if each not in self._mixed[route.target]]

        return self._spread(self._certain, targets)

    def _spread(
        self,
        start: _Identifiers,
        step: Callable[[Dataset, list[Identifier]], Iterable[tuple[Dataset, list[Identifier]]]],
    ) -> _Identifiers:
        """Takes `step` until nothing new is found. A field never changes its kind, so what is declared stands."""
        found, queue = {key: list(identifiers) for key, identifiers in start.items()}, list(start)
        for key in queue:
            for other, identifiers in list(step(key, found[key])):
                known = {fold(each.field) for each in found.get(other, ())}
                if (new := [each for each in identifiers if fold(each.field) not in known]) or other not in found:
                    found[other] = [*found.get(other, ()), *dict.fromkeys(new)]
                    queue.append(other)
        return found

    def _note_mixed(self) -> bool:
        """Rules out columns that also get other values, as they would match other people. True if any is new."""
        mixed = [
            (key, each)
            for key, identifiers in self._identifiers.items()
            for each in identifiers
            if each not in self._certain.get(key, ())
            and any(
                route.fills_otherwise(each, self._identifiers.get(route.source, ()))
                for route in self.dataset_map.arriving[key]
            )
        ]
        for key, each in mixed:
            self._mixed[key].append(each)
        return bool(mixed)

    def _reached(self, key: Dataset) -> Reached:
        dataset_map, identifiers = self.dataset_map, self._identifiers.get(key, [])
        config, node, routes = dataset_map.config(key), dataset_map.nodes.get(key), dataset_map.arriving[key]
        gaps = [f"{gap.problem} ({gap.job})" for gap in dataset_map.gaps[key]]
        gaps += [f"'{each.field}' also holds other values than {each.kind}" for each in self._mixed[key]]
        is_row_wise = key in self._declared or all(isinstance(route, PipelineRoute) for route in routes)
        return Reached(
            key,
            self._names[key],
            config.owner or (node.owner if node else None) or None,
            config,
            dataset_map.stores.get(key),
            identifiers,
            links_aliases=is_row_wise,
            why_no_identifier="" if identifiers else self._why_no_identifier(key),
            gaps=() if key in self._declared else tuple(dict.fromkeys(gaps)),
            kept_upstream=self._kept_upstream(key),
        )

    def _why_no_identifier(self, key: Dataset) -> str:
        if routes := self._routes_to(key):
            return routes[0].why_lost(self._identifiers[routes[0].source])
        return "it feeds an identifier" if key in self._identifiers else ""

    def _routes_to(self, key: Dataset) -> list[Route]:
        """Only from datasets that may have the person's rows."""
        return [route for route in self.dataset_map.arriving[key] if route.source in self._identifiers]

    def _kept_upstream(self, key: Dataset) -> list[str]:
        queue = [key]
        for each in queue:
            queue += {route.source for route in self._routes_to(each)} - set(queue)
        configs = ((self._names[each], self.dataset_map.config(each)) for each in queue[1:])
        return sorted(name for name, config in configs if why_held(config) or config.duty)

    def _is_quarantine(self, key: Dataset) -> bool:
        return key in self.dataset_map.stores and self.dataset_map.stores[key].role is Role.QUARANTINE


def _refuse_stray_holds(dataset_map: DatasetMap) -> None:
    """A hold under a mistyped name would leave the real dataset to be erased."""
    met = {
        name
        for key, name in dataset_map.declared.items()
        if key in dataset_map.stores or dataset_map.leaving[key] or dataset_map.arriving[key]
    }
    for name, config in dataset_map.estate.config.datasets.items():
        if name not in met and (why_held(config) or config.duty):
            problem = (
                "no pipeline or lineage has such a dataset, so nothing is kept. Correct its name, or give it an `at`."
            )
            raise dataset_map.estate.error(("datasets", name), problem)
