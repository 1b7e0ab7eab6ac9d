"""The properties of an ODCS table, as contract fields and checks."""

from collections.abc import Iterator
from decimal import Decimal

import pyarrow as pa

from faucet_dagster.core.names import FieldPath, dotted, fold, quoted
from faucet_dagster.core.page import Column
from faucet_dagster.guardrails.contract.config import LIMITS, Terms as TermsConfig
from faucet_dagster.guardrails.masking.actions import apply_mask
from faucet_dagster.guardrails.masking.config import Action, Mask
from faucet_dagster.guardrails.predicates import failing
from faucet_dagster.guardrails.quality.config import Rule
from faucet_dagster.project.odcs.checks import Checks
from faucet_dagster.project.odcs.entries import flag, listed, made, needed, number, ours, text
from faucet_dagster.project.odcs.options import Terms, terms_of
from faucet_dagster.project.odcs.quality import add_rule, allowed_values
from faucet_dagster.project.odcs.tags import tags_of
from faucet_dagster.project.settings.setting import Setting
from faucet_dagster.project.settings.validation import validated

DESCRIPTIVE = ("id", "description", "businessName", "authoritativeDefinitions", "customProperties")
NO_RELATIONSHIPS = "a run sees one table, so it cannot look a key up in another. Test it in the warehouse."
_KEYS = (
    *DESCRIPTIVE,
    *("name", "physicalName", "logicalType", "logicalTypeOptions", "physicalType", "properties", "items", "required"),
    *("unique", "primaryKey", "primaryKeyPosition", "classification", "tags", "quality", "partitionKeyPosition"),
    *("examples", "criticalDataElement", "transformSourceObjects", "transformLogic", "transformDescription"),
)
_BEYOND_US = {
    "relationships": NO_RELATIONSHIPS,
    "partitioned": "a contract does not lay out the target. Set that on the sink.",
    "encryptedName": "no encrypted copy is made. Derive that column, and mask it.",
}
_IN_A_LIST = "inside a list, only a value's type, its limits and required are judged."


def column_name(prop: Setting) -> Setting:
    name = needed(prop, "name")
    return prop.get("physicalName") or name


def field_of(prop: Setting, checks: Checks, above: FieldPath = (), *, in_list: bool = False) -> Setting:
    name = column_name(prop)
    terms = _terms(prop, checks, (*above, text(name)), in_list=in_list)
    if flag(key := prop.get("primaryKey")) and key:
        if above:
            checks.shortfall.add(key, "a key is made of whole columns. Flatten this first.")
        else:
            terms["primary_key"] = key
            if (position := prop.get("primaryKeyPosition")) and number(position) > 0:
                terms["key_position"] = position
    return prop.holding({"name": name, **terms})


def _terms(prop: Setting, checks: Checks, path: FieldPath, *, in_list: bool) -> Terms:
    checks.shortfall.add_others(prop, _KEYS, _BEYOND_US)
    terms = terms_of(prop, checks.shortfall) | ours(prop).entries
    if flag(prop.get("required")):
        terms["required"] = prop.entries["required"]
    rules = listed(prop.get("quality"))
    for rule in rules:
        if "enum" not in terms and (values := allowed_values(rule)):
            terms["enum"] = values
        elif in_list:
            checks.shortfall.add(rule, _IN_A_LIST)
        else:
            add_rule(rule, path, checks)
    for asked, wanted in _row_rules(prop, path, checks):
        if in_list:
            checks.shortfall.add(asked, _IN_A_LIST)
        else:
            checks.add(made(asked, {"field": dotted(path), **wanted}))
    terms |= _nested(prop, checks, path, in_list=in_list)
    mask = checks.context.mask_on(path, text(terms.get("format")))
    if tags := tags_of(prop, checks, path, is_masked=mask is not None):
        terms["tags"] = prop.holding(tags)
    return _under_mask(prop.holding(terms), mask, checks, path, in_list=in_list) if mask else terms


def _nested(prop: Setting, checks: Checks, path: FieldPath, *, in_list: bool) -> Terms:
    fields = [field_of(each, checks, path, in_list=in_list) for each in listed(prop.get("properties"))]
    for name in listed(prop.get("logicalTypeOptions", "required")):
        place = next((n for n, each in enumerate(fields) if fold(text(each.get("name"))) == fold(text(name))), None)
        if place is None:
            fields.append(made(name, {"name": name, "required": "true"}))
        else:
            fields[place] = fields[place].updated(required=made(name, "true"))
    nested = {"fields": (prop.get("properties") or prop).holding(fields)} if fields else {}
    if items := prop.get("items"):
        nested["items"] = items.holding(_terms(items, checks, path, in_list=True))
    return nested


def _row_rules(prop: Setting, path: FieldPath, checks: Checks) -> Iterator[tuple[Setting, dict[str, object]]]:
    """What a field has no term for."""
    value, name = ".".join(map(quoted, path)), dotted(path)
    # A target that is merged on this column has each value once, whatever the input repeats.
    if flag(unique := prop.get("unique")) and unique and checks.merge_key != {fold(name)}:
        yield unique, {"rule": "unique"}
    if step := prop.get("logicalTypeOptions", "multipleOf"):
        if number(step) <= 0:
            raise step.error("write a number above 0.")
        sql = _is_multiple(value, number(step))
        yield step, {"name": f"{name}_multiple_of", "rule": {"sql": sql}, "dimension": "validity"}
    if flag(distinct := prop.get("logicalTypeOptions", "uniqueItems")) and distinct:
        sql = f"len(list_distinct({value})) = list_count({value})"
        yield distinct, {"name": f"{name}_unique_items", "rule": {"sql": sql}}


def _is_multiple(value: str, step: Decimal) -> str:
    """A number too long for one decimal is first made smaller, by a whole number that is a multiple of the step."""
    spelt, fraction = f"{value}::varchar", "'[.][0-9]+$'"
    whole = f"abs(regexp_replace({spelt}, {fraction}, '')::decimal(38,0)::hugeint) % {step.as_integer_ratio()[0]}"
    smaller = f"(({whole})::varchar || regexp_extract({spelt}, {fraction}))::decimal(38,18)"
    return f"coalesce(try_cast({spelt} as decimal(38,18)), {smaller}) % {step:f} = 0"


def _under_mask(field: Setting, mask: Mask, checks: Checks, path: FieldPath, *, in_list: bool) -> Terms:
    """A contract describes the masked output. A limit that the mask itself would break is one on the real value."""
    terms, kind = dict(field.entries), text(field.get("type"))
    if kind == "list":
        return terms  # It is masked item by item.
    if kind not in ("", "string"):
        checks.shortfall.add(terms["type"], f"'{dotted(path)}' is masked, and so is text.")
        terms = {key: each for key, each in terms.items() if key not in ("fields", "items")}
        terms["type"] = made(terms["type"], "string")
    limits = field.holding({key: each for key, each in terms.items() if key in LIMITS})
    for key, rule in validated(TermsConfig, limits.data, limits.describe).rules.items():
        if kind not in ("", "string") or _breaks(mask, rule):
            asked = terms.pop(key)
            if in_list:
                checks.shortfall.add(asked, "inside a list, the real value of what is masked is not judged.")
                continue
            argument = list(rule.argument) if key == "enum" else rule.argument
            check = {"field": dotted(path), "name": f"{dotted(path)}_{key}", "rule": {rule.name: argument}}
            checks.add(made(asked, check | {"before_masking": "true"}))
    return terms


def _breaks(mask: Mask, rule: Rule) -> bool:
    if mask.action is Action.PARTIAL and ("length" in rule.name or "\\*" in str(rule.argument)):
        return False
    masked = apply_mask(mask, pa.array(["0" * 16]), None)
    return bool(failing(rule.name, rule.argument, pa.string())(Column(masked)).true_count)
