"""Decides who may read a column, and which rows. Whatever is not known is denied."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from faucet_dagster.core.errors import ConfigError, suggestion
from faucet_dagster.core.names import fold
from faucet_dagster.lineage.graph.graph import ColumnGraph, Field
from faucet_dagster.policy.classification import Classification, ColumnTags, classify
from faucet_dagster.policy.mistakes import mistakes_in
from faucet_dagster.policy.rows import RowPolicy, row_policies
from faucet_dagster.project.blocks.policy import DatasetPolicy, Policy
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.pipeline import Pipeline


class Identity(NamedTuple):
    role: str
    region: str

    def __str__(self) -> str:
        return f"{self.role} in {self.region}"


@dataclass(frozen=True)
class AccessDecision:
    """The answer to one access check. It is true only if `allowed`, so `if check_access(...)` passes no denial."""

    allowed: bool
    reason: str
    policy_version: str | None

    def __bool__(self) -> bool:
        return self.allowed


@dataclass(frozen=True)
class RowFilter:
    """The rows whose value in each column of `only` is among those listed. With a `denial`, none."""

    only: Mapping[str, frozenset[str]]
    denial: str | None = None


@dataclass(frozen=True)
class AccessControl:
    """The policy, with all that it needs to decide. `warnings` are the names in `faucet.yaml` that fit nothing."""

    policy: Policy | None
    classification: Classification
    datasets: Mapping[str, DatasetPolicy]
    row_policies: Mapping[int, Sequence[RowPolicy]]
    warnings: Sequence[str] = ()

    @classmethod
    def of(cls, estate: Estate, pipelines: Sequence[Pipeline] | None = None) -> Self:
        classification, datasets = classify(estate, pipelines=pipelines), estate.config.datasets
        mistakes = mistakes_in(estate, classification)
        rows = row_policies(classification.graph, datasets)
        return cls(estate.config.policy, classification, datasets, rows, [*mistakes.errors, *mistakes.doubts])

    @property
    def graph(self) -> ColumnGraph:
        return self.classification.graph

    def decision(self, allowed: bool, reason: str) -> AccessDecision:
        return AccessDecision(allowed, reason, self.policy.version if self.policy else None)

    def check(self, column: str, who: Identity) -> AccessDecision:
        """Decides on one DATASET.COLUMN, by its tags and its dataset's row policies."""
        if denial := self.identity_denial(who):
            return self.decision(False, denial)
        try:
            field = self.graph.field(column)
        except ConfigError as error:
            return self.decision(False, error.message)
        rows, tags = self.row_filter(field.node, who), self.classification.columns[field]
        if denial := next(self._denials(tags, who), None) or rows.denial:
            return self.decision(False, denial)
        names = ", ".join(tag.name for tag in tags.tags)
        return self.decision(True, f"every tag of {tags.name} ({names}) allows {who}{limits_of(rows)}.")

    def identity_denial(self, who: Identity) -> str | None:
        if self.policy is None:
            return "faucet.yaml has no policy, so nothing is allowed. Add a policy: block."
        for what, name, known in (("role", who.role, self.policy.roles), ("region", who.region, self.policy.regions)):
            if name not in known:
                return f"the policy knows no {what} '{name}'. {suggestion(name, known) or ''}".strip()
        return None

    def column_denials(self, node: int, names: Sequence[str], who: Identity) -> dict[str, str | None]:
        """Why each of a store's columns is denied, or None where it is allowed."""
        known = {fold(column.name): Field(node, column.name) for column in self.graph.nodes[node].columns}
        counts, denials = Counter(map(fold, names)), {}
        for name in names:
            if fold(name) not in known:
                denial: str | None = "lineage does not know this column, so nobody has classified it."
            elif counts[fold(name)] > 1:
                denial = "another column differs from it only in case, so it is not known which was classified."
            else:
                denial = next(self._denials(self.classification.columns[known[fold(name)]], who), None)
            denials[name] = denial
        return denials

    def missing_columns(self, node: int, names: Sequence[str]) -> list[str]:
        """A warning for each column that `faucet.yaml` names, and that is not among those which a store really has."""
        known, present = self.graph.nodes[node], set(map(fold, names))
        declared = self.datasets[known.declared].named_columns if known.declared else []
        return [
            f"faucet.yaml names the column '{name}', which {known.label} does not have."
            for name in declared
            if present.isdisjoint((fold(name), fold(name).split(".")[0]))
        ]

    def row_filter(self, node: int, who: Identity) -> RowFilter:
        only: dict[str, frozenset[str]] = {}
        label = self.graph.nodes[node].label
        for policy in self.row_policies.get(node, ()):
            origin = self.graph.nodes[policy.origin]
            rule = self.datasets[str(origin.declared)].rows[policy.position]
            name, source = getattr(who, rule.basis), f"the row policy of {origin.label} on '{rule.column}'"
            if (values := rule.values.get(name, ())) is None:
                continue
            if not values:
                return RowFilter({}, f"{source} gives the {rule.basis} '{name}' no rows.")
            if policy.column is None:
                problem = f"{source} limits the {rule.basis} '{name}', and no column of {label} tells those rows apart."
                cure = "Carry that column along unchanged, close any gap in lineage, or declassify with rows_of."
                return RowFilter({}, f"{problem} {cure}")
            only[policy.column] = only.get(policy.column, frozenset(values)) & frozenset(values)
            if not only[policy.column]:
                return RowFilter({}, f"the row policies on '{policy.column}' together give {who} no rows of {label}.")
        return RowFilter(only)

    def _denials(self, column: ColumnTags, who: Identity) -> Iterator[str]:
        for tag in column.tags:
            if objection := self._objection(tag.name, who):
                origin = f"by {tag.basis}" if tag.origin == column.name else f"from {tag.origin}"
                yield f"{column.name} has the tag {tag.name} ({origin}), which {objection}."
        if column.unclassified == column.name:
            yield f"{column.name} is not classified, and lineage does not show all that it holds. Give it a tag."
        elif column.unclassified:
            yield f"{column.name} is made from {column.unclassified}, which is not classified. Give that a tag."
        for name in column.suspected:
            if objection := self._objection(name, who):
                yield (
                    f"{column.name} may have the tag {name}, which {objection}: a gap in lineage, or a mistyped "
                    f"column in faucet.yaml, could hide it. See: faucet-dagster tags {name}"
                )

    def _objection(self, tag: str, who: Identity) -> str | None:
        rule = self.policy.tags.get(tag) if self.policy else None
        if rule is None:
            return "the policy does not define"
        if rule.regions is not None and who.region not in rule.regions:
            return f"may not be read from {who.region}, by any role"
        if rule.roles is not None and who.role not in rule.roles:
            return f"the role {who.role} may not read"
        return None


def limits_of(rows: RowFilter) -> str:
    return f", in the rows that the row policy on {' and '.join(rows.only)} lets through" if rows.only else ""


def check_access(estate: Estate, column: str, *, role: str, region: str) -> AccessDecision:
    """Decide whether that role may read `DATASET.COLUMN` from that region. Returns `allowed`, `reason` and
    `policy_version`, in a result that is true only if it is allowed. An unknown role, region or column is a denial, and
    raises nothing. Names in `faucet.yaml` that fit nothing are logged as warnings.
    """
    control = AccessControl.of(estate)
    for warning in control.warnings:
        logging.getLogger("faucet_dagster").warning("%s", warning)
    return control.check(column, Identity(role, region))
