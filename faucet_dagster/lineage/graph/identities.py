"""Settles which names mean one dataset."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property

from faucet_dagster.core.identity import (
    BARE,
    TOOL_KEYS,
    ending,
    endings,
    identity,
    is_matched,
    parse_dataset,
    without_main,
    word_mark,
)
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.lineage.evidence import Effect, Evidence

_DEFAULT_SCHEMA = re.compile(r"(^|\.)(main|public|dbo)$")


class Identities:
    """`declared` has the other names of each dataset in `faucet.yaml`.

    A bare name joins the one dataset whose name ends with it. One that fits several stays apart, with its `doubts`.
    """

    def __init__(self, evidence: Sequence[Evidence], declared: Mapping[str, Sequence[Dataset]]) -> None:
        self._key = cache(identity)
        self._parent: dict[Dataset, Dataset] = {}
        self.spellings: dict[Dataset, Dataset] = {}
        self.doubts: dict[Dataset, list[Dataset]] = {}
        self._made_from: dict[Dataset, set[Dataset]] = defaultdict(set)
        self._filled_from: dict[Dataset, set[Dataset]] = defaultdict(set)
        self._shaped: set[Dataset] = set()
        self._loaded: set[Dataset] = set()
        # Our own runs come first, so that their spelling is the one that is shown.
        for each in sorted(evidence, key=lambda each: (not each.job.startswith("run:"), each.job)):
            self._learn(each)
        for name, others in declared.items():
            self._add(parse_dataset(name), *others)
        self._join_bare_names()
        self._join_patterns(table for each in evidence for statement in each.statements for table in statement.reads)

    def root(self, dataset: Dataset) -> Dataset:
        """The same for all the names of one dataset."""
        key = self._key(dataset)
        while (parent := self._parent.setdefault(key, key)) != key:
            self._parent[key] = self._parent[parent]
            key = parent
        self.spellings.setdefault(self._key(dataset), dataset)
        return key

    def marked(self, words: Sequence[int]) -> list[Dataset]:
        """The tables that one of these words may name."""
        return [table for word in words for table in self._by_mark.get(word, ())]

    @cached_property
    def _by_mark(self) -> dict[int, list[Dataset]]:
        index: dict[int, list[Dataset]] = defaultdict(list)
        for key in (key for key in self.spellings if key.namespace not in TOOL_KEYS):
            index[word_mark([*endings(key.name)][-1])].append(self.spellings[key])
        return index

    def _learn(self, evidence: Evidence) -> None:
        for description in evidence.descriptions:
            self._add(description.dataset, *description.aliases)
        for derivation in evidence.derivations:
            for dataset in (derivation.output, *derivation.sources):
                self._add(dataset)
            if evidence.job.startswith("run:"):
                self._loaded.add(self._key(derivation.output))
        for statement in evidence.statements:
            for dataset in (*statement.writes, *statement.reads, *statement.expects):
                self._add(dataset)
            for written in map(self._key, statement.writes if statement.sql or statement.effect.derives else ()):
                if statement.effect is Effect.SHAPE:
                    self._shaped.add(written)
                else:
                    sources = self._made_from if statement.effect.derives else self._filled_from
                    sources[written].update(map(self._key, statement.reads))

    def _add(self, dataset: Dataset, *aliases: Dataset) -> None:
        root = self.root(dataset)
        for alias in aliases:
            self._parent[self.root(alias)] = root

    def _join_bare_names(self) -> None:
        ends_with: dict[str, list[Dataset]] = defaultdict(list)
        in_main: dict[str | None, list[Dataset]] = defaultdict(list)
        for key in (key for key in self.spellings if key.namespace not in TOOL_KEYS):
            in_main[without_main(key.name)].append(key)
            for end in endings(key.name):
                ends_with[end].append(key)
        bare = sorted((key for key in self.spellings if key.namespace == BARE), key=lambda key: -len(key.name))
        for key in bare:
            others = [other for other in ends_with[ending(key.name)] if other != key]
            others = others or in_main[key.name]
            if self.root(key) in map(self.root, others):
                continue  # An alias has said which one it means.
            apart = {self.root(other) for other in others if self._is_another(key, other)}
            fits = list({self.root(other): other for other in others if self.root(other) not in apart}.values())
            if len(fits) == 1:
                self._add(fits[0], key)
            elif doubts := fits or list(self._shorter(key, ends_with)):
                self.doubts[key] = doubts

    def _join_patterns(self, read: Iterable[Dataset]) -> None:
        """`out/*.parquet` in SQL is the one known file or folder that it matches."""
        for key in dict.fromkeys(self._key(table) for table in read if "*" in table.name):
            places = (other for other in self.spellings if key.namespace in (BARE, other.namespace))
            fits = {self.root(other): other for other in places if is_matched(other.name, key.name)}
            if self.root(key) in fits:
                continue
            if len(fits) == 1:
                self._add(*fits.values(), key)
            elif fits:
                self.doubts[key] = list(fits.values())

    def _shorter(self, key: Dataset, ends_with: Mapping[str, list[Dataset]]) -> Iterator[Dataset]:
        """A producer may leave out the database that SQL names."""
        for end in list(endings(key.name))[1:-1]:
            yield from (other for other in ends_with[end] if other.namespace != BARE and other.name == end)

    def _is_another(self, key: Dataset, other: Dataset) -> bool:
        """A view `orders` is not the `raw.orders` that it is made from, nor one that something else makes."""
        if key in self._shaped and other in self._shaped and other in self._filled_from.get(key, ()):
            return True
        if key not in self._made_from or other.name == key.name:
            return False
        if "." not in key.name and _DEFAULT_SCHEMA.search(other.name.removesuffix(f".{key.name}")):
            return False
        is_made = other in self._made_from or other in self._loaded
        return (is_made and "." not in key.name) or (other.namespace == BARE and self._descends(key, other))

    def _descends(self, key: Dataset, ancestor: Dataset) -> bool:
        queue, seen = [key], {key}
        for each in queue:
            parents = self._made_from.get(each, set()) - seen
            if ancestor in parents:
                return True
            seen |= parents
            queue += parents
        return False
