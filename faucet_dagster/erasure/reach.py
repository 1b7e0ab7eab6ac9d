"""Every dataset that a person's rows may be in, and the columns by which they can be found there."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.erasure.atlas import Atlas
from faucet_dagster.erasure.flows import Piped
from faucet_dagster.erasure.holds import why_held
from faucet_dagster.guardrails.suppress.cells import Identifier
from faucet_dagster.project.blocks.datasets import DatasetConfig
from faucet_dagster.project.stores import DataStore, Role
from faucet_dagster.project.suppression.binding import listed_name, named_by
from faucet_dagster.project.suppression.erased_list import Columns

_Found = dict[Dataset, list[Identifier]]


@dataclass(frozen=True)
class Reached:
    """With no `identifiers`, it is `lost` why. Those of one row belong together if it `pairs` them.

    `gaps` may hide more, and `kept_above` are datasets upstream that keep the person's rows.
    """

    key: Dataset
    name: str
    owner: str | None
    declared: DatasetConfig
    store: DataStore | None
    identifiers: Sequence[Identifier]
    pairs: bool
    lost: str
    gaps: Sequence[str]
    kept_above: Sequence[str]


class Reach:
    """Identifiers are followed up from where they are declared, and from there down."""

    def __init__(self, atlas: Atlas) -> None:
        self.atlas = atlas
        declared = {key: own for key in atlas.declared if (own := named_by(atlas.config(key)))}
        if not declared:
            cure = "Give a dataset its subject: {email: COLUMN}."
            raise atlas.estate.error(("datasets",), f"nothing says where people are found. {cure}")
        _refuse_stray_holds(atlas)
        self._declared = declared
        self._certain = self._above()
        self._mixed: _Found = defaultdict(list)
        self._found = self._below()
        while self._note_mixed():
            self._found = self._below()
        self._names = atlas.names([*self._found, *sorted(atlas.unbounded - self._found.keys(), key=listed_name)])
        self.datasets = sorted(map(self._reached, self._names), key=lambda each: each.name)

    def identifiers(self, dataset: Dataset) -> Sequence[Identifier]:
        return self._found.get(self.atlas.key(dataset), ())

    def columns(self) -> Columns:
        """For the suppression list, under every name that a dataset has."""

        def names(key: Dataset) -> list[str]:
            node = self.atlas.nodes.get(key)
            return sorted(set(map(listed_name, (key, *(node.names if node else ())))))

        identifiers = {name: found for key, found in self._found.items() if found for name in names(key)}
        return Columns(
            {name: [(kind, field) for kind, field in identifiers[name]] for name in sorted(identifiers)},
            {name: names(key) for key, name in self.atlas.declared.items()},
        )

    def _above(self) -> _Found:
        def sources(key: Dataset, identifiers: list[Identifier]) -> Iterator[tuple[Dataset, list[Identifier]]]:
            for passage in self.atlas.arriving[key] if not self._is_quarantine(key) else ():
                if any(passage.fills(each.field) for each in identifiers):
                    yield passage.source, passage.up(identifiers)

        return self._spread(self._declared, sources)

    def _below(self) -> _Found:
        def targets(key: Dataset, identifiers: list[Identifier]) -> Iterator[tuple[Dataset, list[Identifier]]]:
            for passage in self.atlas.leaving[key]:
                arrived = [] if self._is_quarantine(passage.target) else passage.down(identifiers)
                yield passage.target, [each for each in arrived if each not in self._mixed[passage.target]]

        return self._spread(self._certain, targets)

    def _spread(
        self, start: _Found, step: Callable[[Dataset, list[Identifier]], Iterable[tuple[Dataset, list[Identifier]]]]
    ) -> _Found:
        """A field that is known as one kind never becomes another, so what is declared stands."""
        found, queue = {key: list(identifiers) for key, identifiers in start.items()}, list(start)
        for key in queue:
            for other, identifiers in list(step(key, found[key])):
                known = {fold(each.field) for each in found.get(other, ())}
                if (new := [each for each in identifiers if fold(each.field) not in known]) or other not in found:
                    found[other] = [*found.get(other, ()), *dict.fromkeys(new)]
                    queue.append(other)
        return found

    def _note_mixed(self) -> bool:
        """A column that also gets other values would match other people's rows, so it identifies nobody."""
        mixed = [
            (key, each)
            for key, identifiers in self._found.items()
            for each in identifiers
            if each not in self._certain.get(key, ())
            and any(way.fills_otherwise(each, self._found.get(way.source, ())) for way in self.atlas.arriving[key])
        ]
        for key, each in mixed:
            self._mixed[key].append(each)
        return bool(mixed)

    def _reached(self, key: Dataset) -> Reached:
        atlas, identifiers = self.atlas, self._found.get(key, [])
        config, node, ways = atlas.config(key), atlas.nodes.get(key), atlas.arriving[key]
        gaps = [f"{gap.problem} ({gap.job})" for gap in atlas.gaps[key]]
        gaps += [f"'{each.field}' also holds other values than {each.kind}" for each in self._mixed[key]]
        reasons = (way.loses(self._found[way.source]) for way in ways if way.source in self._found)
        is_row_wise = key in self._declared or all(isinstance(way, Piped) for way in ways)
        return Reached(
            key,
            self._names[key],
            config.owner or (node.owner if node else None) or None,
            config,
            atlas.stores.get(key),
            identifiers,
            pairs=is_row_wise,
            lost="" if identifiers else next(reasons, "it feeds an identifier" if key in self._found else ""),
            gaps=() if key in self._declared else tuple(dict.fromkeys(gaps)),
            kept_above=self._kept_above(key),
        )

    def _kept_above(self, key: Dataset) -> list[str]:
        queue = [key]
        for each in queue:
            queue += {way.source for way in self.atlas.arriving[each] if way.source in self._found} - set(queue)
        configs = ((self._names[each], self.atlas.config(each)) for each in queue[1:])
        return sorted(name for name, config in configs if why_held(config) or config.duty)

    def _is_quarantine(self, key: Dataset) -> bool:
        return key in self.atlas.stores and self.atlas.stores[key].role is Role.QUARANTINE


def _refuse_stray_holds(atlas: Atlas) -> None:
    """A hold under a mistyped name would leave the real dataset to be erased."""
    met = {
        name for key, name in atlas.declared.items() if key in atlas.stores or atlas.leaving[key] or atlas.arriving[key]
    }
    for name, config in atlas.estate.config.datasets.items():
        if name not in met and (why_held(config) or config.duty):
            problem = (
                "no pipeline or lineage has such a dataset, so nothing is kept. Correct its name, or give it an `at`."
            )
            raise atlas.estate.error(("datasets", name), problem)
