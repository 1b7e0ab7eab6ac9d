"""Judges each masked page by the contract."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.errors import ConfigError, located
from faucet_dagster.core.names import fold, path_below
from faucet_dagster.core.page import Column, Fault, Reason, Verdict, any_of
from faucet_dagster.guardrails.check import OnFailure
from faucet_dagster.guardrails.contract.config import EXTRA_FIELDS_CHECK, ContractConfig, ContractField
from faucet_dagster.guardrails.contract.nested import broken_inside
from faucet_dagster.guardrails.masking.page import MaskedPage
from faucet_dagster.guardrails.predicates import failing


def type_fault(field: ContractField) -> Fault:
    declared = field.type.name if field.type else ""
    return Fault(Reason.CONTRACT, "type_mismatch", f"'{field.name}' is not of type {declared}", field.check_name)


@dataclass(frozen=True)
class _Term:
    fault: Fault
    failures: Callable[[Column], pa.BooleanArray]


class Contract:
    """A contract, fitted to the columns' types. `left_out` are those beyond it that may not reach the target."""

    def __init__(self, config: ContractConfig, types: Mapping[str, pa.DataType]) -> None:
        self._gates = config.on_breach is not OnFailure.WARN
        spelling = {fold(name): name for name in types}
        self._fields = []
        for position, field in enumerate(config.fields):
            column = spelling.pop(fold(field.name), None)
            with located("contract", "fields", position):
                if column is None:
                    _refuse_nested(field, types)
                terms = _terms(field, types[column] if column else pa.null())
            self._fields.append((field, column, terms))
        self._extra = None if config.allow_extra_fields else list(spelling.values())
        self.left_out = (self._extra or []) if self._gates else []

    def judge(self, page: MaskedPage) -> list[Verdict]:
        verdicts = []
        for field, name, terms in self._fields:
            verdicts += self._judge_field(field, page.columns[name] if name else Column(pa.nulls(len(page))), terms)
        if self._extra is not None:
            filled = any_of((page.columns[name].has_value() for name in self._extra), len(page))
            message = f"has a value in a field beyond the contract ({', '.join(self._extra)})"
            fault = Fault(Reason.CONTRACT, "contract_breach", message, EXTRA_FIELDS_CHECK)
            verdicts.append(Verdict(fault, filled, gates=self._gates))
        return verdicts

    def _judge_field(self, field: ContractField, column: Column, terms: list[_Term]) -> list[Verdict]:
        """Each row is judged once, by the first term that it breaks. A misfit already has its verdict."""
        good = pc.invert(column.misfit.failed) if column.misfit else pa.repeat(True, len(column.values))
        verdicts = []
        for term in terms:
            broken = pc.and_(term.failures(column), good)
            if broken.true_count:
                verdicts.append(Verdict(term.fault, broken, judged=broken, gates=self._gates))
                good = pc.and_not(good, broken)
        return [*verdicts, Verdict(type_fault(field), pa.repeat(False, len(good)), judged=good)]


def _terms(field: ContractField, arrow_type: pa.DataType) -> list[_Term]:
    terms = [
        _Term(
            Fault(Reason.CONTRACT, "contract_breach", f"'{field.name}' breaks the contract ({key})", field.check_name),
            failing(rule.name, rule.argument, arrow_type),
        )
        for key, rule in field.rules.items()
    ]
    if field.fields or field.items:
        message = f"a value inside '{field.name}' breaks the contract"
        fault = Fault(Reason.CONTRACT, "contract_breach", message, field.check_name)
        terms.append(_Term(fault, lambda column: broken_inside(field, column.values)))
    return terms


def _refuse_nested(field: ContractField, types: Mapping[str, pa.DataType]) -> None:
    for column, arrow_type in types.items():
        if path_below(field.name, column) and pa.types.is_nested(arrow_type):
            raise ConfigError(f"this is inside '{column}'. List it under that column's fields:, or flatten it first.")
