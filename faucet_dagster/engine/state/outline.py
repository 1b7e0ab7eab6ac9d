"""What a pipeline does, in names, types, digests and counts. The state keeps that of the last run, for `plan`."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import pyarrow as pa
from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from faucet_dagster.connectors.protocol import WriteMode
from faucet_dagster.core.config import SECRET_REFERENCE
from faucet_dagster.core.names import FieldPath, dotted, fold, fold_path
from faucet_dagster.core.stored import Stored
from faucet_dagster.core.types import DeclaredType, kind, nested_fields, type_name
from faucet_dagster.engine.config import EngineConfig
from faucet_dagster.engine.quarantine.treatment import transform_digest
from faucet_dagster.engine.report import RowCounts
from faucet_dagster.guardrails.check import CheckResult, OnFailure
from faucet_dagster.guardrails.masking.actions import fingerprint
from faucet_dagster.guardrails.masking.config import Mask, MaskingConfig
from faucet_dagster.guardrails.masking.coverage import Coverage
from faucet_dagster.transforms.trace import Origin, Trace

Types = Mapping[str, pa.DataType | DeclaredType | None]
_JUDGE_NO_ROW = {"tags", "primary_key", "key_position"}


class ColumnOutline(Stored):
    """A column of the target, or a field nested in one. `formula` is a digest, and empty for a copy of its input."""

    path: FieldPath
    type: str | None
    inputs: tuple[str, ...]
    formula: str = ""
    mask: Mask | None = None

    @model_serializer(mode="wrap")
    def _less_what_is_unset(self, serialize: SerializerFunctionWrapHandler) -> dict[str, object]:
        """A table may have thousands, and the state travels with every commit."""
        return {key: value for key, value in serialize(self).items() if value or key in ("type", "inputs")}

    @property
    def name(self) -> str:
        return dotted(self.path)


class CheckOutline(Stored):
    """`digest` changes with what it asks. The counts are None if it judged nothing."""

    rule: str
    digest: str
    on_failure: OnFailure
    evaluated: int | None = None
    failed: int | None = None


class MaskingOutline(Stored):
    """`rules` go by what they pick, as in `field:email`. `key_from` is the key's reference, if it is written as one."""

    rules: dict[str, Mask] = Field(default_factory=dict)
    declassified: tuple[str, ...] = ()
    key_fingerprint: str | None = None
    key_from: str | None = None


class Outline(Stored):
    columns: tuple[ColumnOutline, ...]
    checks: dict[str, CheckOutline]
    masking: MaskingOutline
    transforms: tuple[str, ...]
    target: str
    write_mode: WriteMode
    merge_key: tuple[str, ...]
    settings: dict[str, str]
    rows: RowCounts | None = None

    @classmethod
    def of(cls, written: EngineConfig, resolved: EngineConfig, trace: Trace, types: Types, key: Sequence[str]) -> Self:
        """`types` are the target's. Nothing is taken from `resolved` but the fingerprint of its masking key."""
        asked = [(check.threshold, check.before_masking) for check in written.quality.checks]
        terms = [
            each.model_dump(exclude=_JUDGE_NO_ROW, exclude_defaults=True)
            for each in (written.contract.fields if written.contract else ())
        ]
        details = iter([*asked, *terms])
        return cls(
            columns=tuple(_columns(Coverage(written.masking, trace), types)),
            checks={
                check.name: CheckOutline(
                    rule=check.rule, digest=_digest(check.description, next(details, None)), on_failure=check.on_failure
                )
                for check in written.checks
            },
            masking=_masking(written.masking, resolved.masking),
            transforms=tuple(map(transform_digest, written.transforms)),
            target=_without_login(written.sink.place),
            write_mode=written.sink.config.write_mode,
            merge_key=tuple(key),
            settings=_settings(written),
        )

    def counted(self, results: Sequence[CheckResult], rows: RowCounts | None) -> Self:
        judged = {each.name: {"evaluated": each.evaluated, "failed": each.failed} for each in results if each.evaluated}
        checks = {name: check.model_copy(update=judged.get(name)) for name, check in self.checks.items()}
        return self.model_copy(update={"checks": checks, "rows": rows})


def _columns(coverage: Coverage, types: Types) -> Iterator[ColumnOutline]:
    for name, known in types.items():
        value = coverage.trace.outputs[name]
        masks, formula, roots = coverage.masks(value), _formula(value.origin), value.roots()
        for inner, part in nested_fields(known) if isinstance(known, pa.DataType) else [((), known)]:
            below = () if formula else inner
            yield ColumnOutline(
                path=(name, *inner),
                type=_shape(part),
                inputs=tuple(sorted({fold(dotted((root.origin.name, *root.path, *below))) for root in roots})),
                formula=formula and _digest(formula, value.path, inner),
                mask=masks.get(fold_path(inner)),
            )


def _formula(origin: Origin) -> str:
    expressions, pending, seen = [], [origin], set()
    while pending:
        if (each := pending.pop()) not in seen and each.expression is not None:
            seen.add(each)
            expressions.append(each.outline)
            pending += (value.origin for value in each.inputs)
    return "; ".join(expressions)


def _shape(known: pa.DataType | DeclaredType | None) -> str | None:
    """Less a struct's fields, each of which has an outline of its own."""
    if isinstance(known, DeclaredType):
        return known.name
    if known is None or kind(known) == "null":
        return None
    if kind(known) == "list":
        return (items := _shape(known.value_type)) and f"list<{items}>"
    return "struct" if kind(known) == "struct" else type_name(known)


def _masking(written: MaskingConfig | None, resolved: MaskingConfig | None) -> MaskingOutline:
    if written is None or resolved is None:
        return MaskingOutline()
    rules: dict[str, Mask] = {}
    for rule in written.rules:
        picks = [f"field:{fold(rule.field)}"] if rule.field else [f"detect:{name}" for name in rule.detect]
        rules |= dict.fromkeys(picks or [f"field_pattern:{rule.field_pattern}"], rule.mask)
    reference, key = (each.key.get_secret_value() if each.key else None for each in (written, resolved))
    is_at_hand = written.uses_key and not SECRET_REFERENCE.search(key or "")
    return MaskingOutline(
        rules=rules,
        declassified=tuple(entry.field for entry in written.declassify),
        key_fingerprint=fingerprint(key) if is_at_hand else None,
        key_from=reference if written.uses_key and SECRET_REFERENCE.fullmatch(reference or "") else None,
    )


def _settings(config: EngineConfig) -> dict[str, str]:
    settings = {
        "source": _without_login(config.source.place),
        "cursor": config.source.config.cursor,
        "dlq": config.dlq and _without_login(config.dlq.place),
        "dlq.max_rows": config.dlq and config.dlq.max_rows,
        "dlq.max_rate": config.dlq and config.dlq.max_rate,
        "on_drift": config.drift.on_drift,
        "sla.max_staleness_secs": config.sla.max_staleness_secs,
        "sla.min_rows_per_run": config.sla.min_rows_per_run,
        "sla.volume": config.sla.volume and config.sla.volume.method,
    }
    return {name: str(value) for name, value in settings.items() if value is not None}


def _without_login(place: str) -> str:
    """A `path` may be a URL, with a password or a signature written out in it."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", place) if "://" in place else place


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]
