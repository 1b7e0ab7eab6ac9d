"""Finds a person's other identifiers: those that share a row with a known one, and belong to nobody else."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from faucet_dagster.connectors.protocol import Source
from faucet_dagster.core.attribution import WorkTag, tagged
from faucet_dagster.erasure.forms import Forms
from faucet_dagster.erasure.mentions import failure_message, without_mentions
from faucet_dagster.erasure.reach import Reach
from faucet_dagster.erasure.searches import Search, is_of_one_person, read_texts, search_of
from faucet_dagster.guardrails.suppress.cells import Texts
from faucet_dagster.guardrails.suppress.people import People, kinds_in
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.runs.attributing import store_tag

MOST_ALIASES = 100
"""More new values of one kind than this are not one person's."""
_NEVER_SEARCHED = ("rest", "python")

_Value = tuple[str, str]
_Row = frozenset[_Value]


@dataclass(frozen=True)
class Resolved:
    """All of a person's digests. `doubts` need acknowledging. Of the `ambiguous` unique kinds, several were met."""

    digests: tuple[str, ...] = field(repr=False)
    doubts: tuple[str, ...]
    ambiguous: tuple[str, ...]


@dataclass(frozen=True)
class _Table:
    name: str
    source: Callable[[], Source | None]
    search: Search
    tag: WorkTag


def resolve(reach: Reach, forms: Forms, digests: Iterable[str]) -> Resolved:
    """Adds the person's aliases, with raw values in memory only. Each round reads every table, and most need two."""
    return _Resolution(list(_tables(reach, forms)), forms, set(digests), reach.estate.config.erasure.unique).run()


class _Resolution:
    def __init__(self, tables: Sequence[_Table], forms: Forms, known: set[str], unique: Collection[str]) -> None:
        self._tables = tables
        self._forms = forms
        self._known = known
        self._unique = unique
        self._refused: set[_Value] = set()
        self._ambiguous: set[str] = set()
        self._unread: dict[str, str] = {}

    def run(self) -> Resolved:
        pending: dict[_Value, set[str]] = {}
        while True:
            looked_for = self._known.union(*pending.values())
            # The rows with a known or a pending identifier settle the pending ones, and may bring new ones.
            rows = self._rows(People(self._forms.key, looked_for))
            values = set().union(*rows)
            self._judge(pending, rows, self._among(self._known, values), self._among(looked_for, values))
            own = self._among(self._known, values)
            self._learn(own)
            new = set().union(*(row for row in rows if row & own)) - self._among(self._known, values) - self._refused
            counts = Counter(kind for kind, _ in new)
            self._refused |= {value for value in new if counts[value[0]] > MOST_ALIASES}
            pending = {(kind, text): self._forms.digests(kind, [text]) for kind, text in new - self._refused}
            if not pending and self._known <= looked_for:
                return Resolved(tuple(sorted(self._known)), self._doubts(), tuple(sorted(self._ambiguous)))

    def _judge(self, pending: dict[_Value, set[str]], rows: set[_Row], own: set[_Value], likely: set[_Value]) -> None:
        """Accepts each pending value, unless it is shared: another row has it beside a stranger's identifier."""
        telling, had = {*kinds_in(self._known), *(kind for kind, _ in pending), *self._unique}, kinds_in(self._known)
        others = [row for row in rows if not row & own]
        values = set().union(*others)
        for (kind, text), digests in pending.items():
            if kind in self._unique:
                rivals = (other for (its, _), other in pending.items() if its == kind)
                is_shared = kind in had or any(not digests & other for other in rivals)
                self._ambiguous |= {kind} if is_shared else set()
            else:
                same = self._among(digests, values)
                strangers = (value for row in others if row & same for value in row - likely)
                is_shared = any(its != kind and its in telling for its, _ in strangers)
            if is_shared:
                self._refused.add((kind, text))
            else:
                self._known |= digests

    def _learn(self, values: set[_Value]) -> None:
        for kind, texts in _by_kind(values).items():
            self._known |= self._forms.digests(kind, texts)

    def _among(self, digests: set[str], values: set[_Value]) -> set[_Value]:
        people = People(self._forms.key, digests)
        return {
            (kind, texts[place])
            for kind, texts in _by_kind(values).items()
            for place in np.flatnonzero(people.have(kind, pa.array(texts, pa.string()), self._forms.of))
        }

    def _rows(self, people: People) -> set[_Row]:
        rows: set[_Row] = set()
        for table in (table for table in self._tables if table.name not in self._unread):
            try:
                with tagged(table.tag):
                    for _, texts in read_texts(source, table.search.fields) if (source := table.source()) else ():
                        rows.update(self._rows_in(table.search, texts, people))
            except Exception as error:
                self._unread[table.name] = failure_message(error)
        return rows

    def _rows_in(self, search: Search, texts: Texts, people: People) -> Iterator[_Row]:
        """The identifiers of each row that has one of those people's."""
        cells = list(search.cells(texts))
        hits = [each.rows[people.have(kind, each.texts, self._forms.of)] for kind, each in cells]
        rows: dict[int, set[_Value]] = defaultdict(set)
        for kind, each in cells if any(map(len, hits)) else ():
            places = np.flatnonzero(np.isin(each.rows, np.concatenate(hits)))
            places = places[~self._forms.name_nobody(each.texts.take(places))]
            for row, text in zip(each.rows[places].tolist(), each.texts.take(places).to_pylist(), strict=True):
                rows[row].add((kind, text))
        for row in rows.values():
            is_one = search.links_aliases and len({kind for kind, _ in row}) == len(row)
            yield from [frozenset(row)] if is_one else (frozenset([value]) for value in row)

    def _doubts(self) -> tuple[str, ...]:
        shared = sorted({kind for kind, _ in self._refused - self._among(self._known, self._refused)})
        unread = {name: without_mentions(self._forms.key, self._known, why) for name, why in self._unread.items()}
        return (
            *(
                f"a value of {kind} is also someone else's, so rows that have no other identifier stay"
                for kind in shared
            ),
            *(f"{name} could not be searched for aliases: {why}" for name, why in sorted(unread.items())),
        )


def _tables(reach: Reach, forms: Forms) -> Iterator[_Table]:
    """Only the source of a pipeline that masks tells how an identifier was spelt when it was hashed."""
    estate = reach.estate
    for reached in reach.datasets:
        if reached.store and (search := search_of(reach, reached, forms.fingerprints)).identifiers:
            yield _Table(reached.name, reached.store.source, search, store_tag(estate, reached.store, "erase"))
    for route in reach.dataset_map.pipeline_routes.values():
        pipeline, identifiers = route.pipeline, reach.identifiers(route.source)
        is_searched = pipeline.config.masking and pipeline.config.source.type not in _NEVER_SEARCHED
        if identifiers and is_searched and route.source not in reach.dataset_map.stores:
            search = Search(identifiers, is_of_one_person(identifiers))
            tag = store_tag(estate, reach.dataset_map.stores.get(route.target), "erase")
            yield _Table(f"the source of {pipeline.name}", _source_of(pipeline), search, tag)


def _source_of(pipeline: Pipeline) -> Callable[[], Source]:
    return lambda: pipeline.ends(pipeline.resolved(pipeline.secrets(), needed=("source",))).source


def _by_kind(values: Iterable[_Value]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for kind, text in values:
        grouped[kind].append(text)
    return grouped
