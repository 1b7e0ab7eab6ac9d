"""Gathers what `faucet.yaml`, the pipelines and imported lineage say of columns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from faucet_dagster.core.errors import Place, suggestion
from faucet_dagster.core.lineage import THROUGH_QUERY
from faucet_dagster.core.names import fold
from faucet_dagster.guardrails.masking.config import MaskingConfig, MaskRule
from faucet_dagster.guardrails.masking.coverage import pattern_picks
from faucet_dagster.lineage.graph.graph import ColumnGraph, Field, Link, Step
from faucet_dagster.policy.spreading import PERSONAL, Basis, Claim, Removal, covers
from faucet_dagster.project.blocks.policy import DatasetPolicy
from faucet_dagster.project.pipeline import Pipeline

_OWN_RUN = "run:"


@dataclass
class Claims:
    """What is said of columns, before it spreads. `personal` ones are about a person, with no word on how.

    `misplaced` are tags for a column that its dataset lacks. `mistakes` are places in `faucet.yaml` that name one.
    """

    graph: ColumnGraph
    stated: list[Claim] = field(default_factory=list)
    removals: list[Removal] = field(default_factory=list)
    personal: dict[Field, Basis] = field(default_factory=dict)
    misplaced: list[Claim] = field(default_factory=list)
    mistakes: list[tuple[Place, str]] = field(default_factory=list)
    ignored: set[str] = field(default_factory=set)

    def add_declared(self, node: int, name: str, declared: DatasetPolicy) -> None:
        for written, tags in declared.columns.items():
            if found := self._field(node, written, ("datasets", name, "columns", written)):
                is_whole = fold(written) == fold(found.column or "")
                self.stated += (Claim(found, tag, Basis.PROJECT, is_whole) for tag in tags)
            else:
                self.misplaced += (Claim(Field(node, None), tag, Basis.PROJECT) for tag in tags)
        for position, entry in enumerate(declared.declassify):
            at = ("datasets", name, "declassify", position, "field")
            if entry.field and (found := self._field(node, entry.field, at, whole=True)):
                self.removals += (Removal(found, tag, entry.reason, entry.reviewed_by) for tag in entry.remove)
        for position, rule in enumerate(declared.rows):
            self._field(node, rule.column, ("datasets", name, "rows", position, "column"), whole=True)

    def add_imported(self, known_tags: Iterable[str]) -> None:
        """Other tools' tags are free-form, so only those count that the project uses, and those of personal data."""
        known = {fold(tag): tag for tag in known_tags}
        for place, node in enumerate(self.graph.nodes):
            for column in node.columns:
                for written in column.tags:
                    tag, found = known.get(fold(written), fold(written)), Field(place, column.name)
                    if tag == PERSONAL and tag not in known:
                        self.personal.setdefault(found, Basis.IMPORT)
                    elif fold(tag) in known or covers(PERSONAL, tag):
                        self.stated.append(Claim(found, tag, Basis.IMPORT))
                    else:
                        self.ignored.add(written)

    def add_pipelines(self, pipelines: Sequence[Pipeline]) -> None:
        runs = {
            step.job.removeprefix(_OWN_RUN): step
            for step in self.graph.steps
            if step.job.startswith(_OWN_RUN) and not self.graph.nodes[step.output].is_quarantine
        }
        for pipeline in pipelines:
            step, masking, contract = runs.pop(pipeline.name, None), pipeline.config.masking, pipeline.config.contract
            tagged = contract.tagged if contract else []
            if not (masking or tagged or step):
                continue
            target, nodes = (step.output, [step.output, *step.sources]) if step else self._ends(pipeline)
            for _, name, tags in tagged:
                if target is not None and (column := self.graph.nodes[target].column(name)):
                    is_whole = fold(column) == fold(name)
                    self.stated += (Claim(Field(target, column), tag, Basis.CONTRACT, is_whole) for tag in tags)
            if masking:
                self._add_masking(masking, nodes, step)
            elif step:
                self._mark(_masked(step), ())
        for step in runs.values():  # Its file is gone, and what it wrote is still there.
            self._mark(_masked(step), ())

    def _ends(self, pipeline: Pipeline) -> tuple[int | None, list[int]]:
        """The target's node, and all known nodes, of a pipeline that has not run. Imported lineage may have them."""
        ends = pipeline.ends()
        found = [self.graph.node_of(dataset) for dataset in (ends.sink.dataset, *ends.source.datasets)]
        return found[0], [node for node in found if node is not None]

    def _add_masking(self, masking: MaskingConfig, nodes: Sequence[int], step: Step | None) -> None:
        masked = list(_masked(step)) if step else []
        spared = {fold(entry.field) for entry in masking.declassify}
        for rule in masking.rules:
            picked = [
                each for node in nodes for each in self._picked(rule, node) if fold(each.column or "") not in spared
            ]
            if rule.detect:
                # A detector reads every text column, which makes none of them personal unless the rule says so.
                picked = masked if rule.tags else []
            elif step:
                picked += [source for each in picked if (source := _only_source(step, each))]
            # A field that no end has is a name from between two transforms.
            self._mark(picked or (masked if rule.field else []), rule.tags)
        if not any(rule.detect for rule in masking.rules):
            self._mark(masked, ())
        for entry in masking.declassify:
            if step and (column := _computed(step, entry.field)):
                self.removals.append(Removal(Field(step.output, column), PERSONAL, entry.reason, entry.reviewed_by))

    def _picked(self, rule: MaskRule, place: int) -> list[Field]:
        node = self.graph.nodes[place]
        if rule.field:
            return [Field(place, column)] if (column := node.column(rule.field)) else []
        return [Field(place, column.name) for column in node.columns if pattern_picks(rule, (column.name,))]

    def _mark(self, fields: Iterable[Field], tags: Sequence[str]) -> None:
        for each in fields:
            self.stated += (Claim(each, tag, Basis.MASKING, classifies=False) for tag in tags)
            if not tags:
                self.personal.setdefault(each, Basis.MASKING)

    def _field(self, place: int, name: str, at: Place, *, whole: bool = False) -> Field | None:
        node = self.graph.nodes[place]
        column = node.column(name)
        if column is not None and (not whole or fold(column) == fold(name)):
            return Field(place, column)
        if node.has_schema:
            cure = suggestion(name, [each.name for each in node.columns]) or "Correct the name, or remove it."
            self.mistakes.append((at, f"{node.label} has no column '{name}'. {cure}"))
        return None


def _masked(step: Step) -> Iterator[Field]:
    return (Field(step.output, link.column) for link in step.links if link.masked and link.column)


def _only_source(step: Step, output: Field) -> Field | None:
    links = (link for link in step.links if link.column == output.column and link.source_column)
    sources = {Field(link.source, link.source_column) for link in links}
    return sources.pop() if output.node == step.output and len(sources) == 1 else None


def _computed(step: Step, name: str) -> str | None:
    """The output of that name, unless it is a copy: one that is left unmasked still holds what its source does."""
    links: dict[str, list[Link]] = defaultdict(list)
    for link in step.links:
        if link.column and fold(link.column) == fold(name):
            links[link.column].append(link)
    return next((column for column, each in links.items() if not any(map(_copies, each))), None)


def _copies(link: Link) -> bool:
    steps = filter(None, link.expression.split("; "))
    return all(each == THROUGH_QUERY or each.startswith("cast to ") for each in steps)
