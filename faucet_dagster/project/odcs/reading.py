"""Puts what an ODCS file says in the place of `contract.odcs`. Each setting keeps its line in that file."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from pydantic import ValidationError

from faucet_dagster.core.errors import ConfigError, suggestion
from faucet_dagster.core.names import fold
from faucet_dagster.guardrails.quality.config import CheckConfig
from faucet_dagster.project.odcs.checks import Checks
from faucet_dagster.project.odcs.context import PipelineContext
from faucet_dagster.project.odcs.entries import (
    Shortfall,
    Unenforced,
    as_number,
    flag,
    listed,
    made,
    needed,
    number,
    ours,
    text,
)
from faucet_dagster.project.odcs.properties import DESCRIPTIVE, NO_RELATIONSHIPS, column_name, field_of
from faucet_dagster.project.odcs.quality import add_rule
from faucet_dagster.project.odcs.service_levels import staleness_limits
from faucet_dagster.project.odcs.tags import is_personal
from faucet_dagster.project.settings.secrets import texts_in
from faucet_dagster.project.settings.setting import Setting
from faucet_dagster.project.settings.yaml_file import YamlFile, read_text

_MOST_NAMED = 20
_ESCAPE = re.compile(r"\\\\|(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})", re.IGNORECASE)
_FILE_KEYS = (
    *DESCRIPTIVE,
    *("apiVersion", "kind", "version", "name", "status", "tenant", "domain", "dataProduct", "tags", "schema"),
    *("servers", "support", "price", "team", "slaProperties", "slaDefaultElement", "contractCreatedTs"),
)
_TABLE_KEYS = (
    *DESCRIPTIVE,
    *("name", "physicalName", "logicalType", "physicalType", "properties", "quality", "tags"),
    "dataGranularityDescription",
)
_NO_ROLES = "no access is granted from a contract. Write a policy in faucet.yaml."
_OPTIONS = ("on_breach", "allow_extra_fields")


def with_odcs(
    document: Setting, own_table: str | None, policy_tags: Collection[str] | None
) -> tuple[Setting, tuple[Unenforced, ...]]:
    """The document with its ODCS file read in, and what is not enforced. `own_table` is its entry in `tables:`."""
    pipeline, shortfall = document.entries["pipeline"], Shortfall()
    contract = pipeline.entries["contract"]
    root = _opened(contract)
    shortfall.add_others(root, _FILE_KEYS, {"roles": _NO_ROLES})
    table = _table(root, contract, own_table)
    shortfall.add_others(table, _TABLE_KEYS, {"relationships": NO_RELATIONSHIPS})
    shortfall.add_others(ours(table), (*_OPTIONS, "sla", "check_key"), {})
    for tag in (tag for block in (root, table) for tag in listed(block.get("tags")) if is_personal(text(tag))):
        shortfall.add(tag, "only columns are classified. Put this tag on the properties that it means.")

    options = {key: each for key, each in ours(table).entries.items() if key in _OPTIONS}
    contract = contract.holding(options | contract.entries)
    pipeline = pipeline.updated(contract=contract)
    fields, checks = _fields_and_checks(table, document.updated(pipeline=pipeline), policy_tags, shortfall)
    version = needed(root, "version")
    name = table.get("name")
    _refuse_references(table.holding([version, *fields, *checks, ours(table), *filter(None, [name])]))

    own_fields = listed(contract.get("fields"))
    contract = contract.updated(version=version, fields=made(table, fields + own_fields))
    if name and not contract.get("table"):  # An export keeps the table's name.
        contract = contract.updated(table=name)
    pipeline = pipeline.updated(contract=contract)
    quality = pipeline.get("quality") or table.holding({})
    if checks and isinstance(quality.value, dict):
        pipeline = pipeline.updated(quality=quality.updated(checks=made(table, listed(quality.get("checks")) + checks)))
    others = {name for each in listed(root.get("schema")) if each is not table for name in _names(each)}
    pipeline = _with_sla(pipeline, ours(table).get("sla"), staleness_limits(root, others - _names(table), shortfall))
    return document.updated(pipeline=pipeline), tuple(sorted(set(shortfall.found), key=lambda x: (x.line, x.reason)))


def _opened(contract: Setting) -> Setting:
    written = contract.entries["odcs"]
    if (version := contract.get("version")) and version.file is written.file:
        raise version.error("the ODCS file gives the version. Remove this one.")
    if "${" in text(written) or "://" in text(written):
        raise written.error("a contract is read at load, with no secret and no connection. Write a local path out.")
    path = written.named_file()
    root = Setting.of(YamlFile.parse(path, _as_yaml(read_text(path))))
    if root.get("dataContractSpecification"):
        raise root.error("this is the Data Contract Specification. Convert it with: datacontract export odcs")
    if not isinstance(root.value, dict) or text(root.get("kind")) != "DataContract":
        raise ConfigError(root.describe(("kind",), "this is not an ODCS contract, which has kind: DataContract."))
    if not re.fullmatch(r"v?3(\.[0-9]+){0,2}", text(standard := needed(root, "apiVersion"))):
        raise standard.error("only ODCS 3 is read. Convert the contract, and write apiVersion: v3.1.0")
    return root


def _as_yaml(written: str) -> str:
    """JSON is YAML, but for its two escapes for one character, as for an emoji."""
    if not written.lstrip().startswith("{"):
        return written
    return _ESCAPE.sub(lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], written)


def _table(root: Setting, contract: Setting, own_table: str | None) -> Setting:
    tables, named = listed(root.get("schema")), contract.get("table")
    names = [text(needed(each, "name")) for each in tables]
    if not tables:
        if named or not root.get("slaProperties"):
            raise ConfigError(root.describe(("schema",), "the contract has no table. List one under schema:."))
        return Setting({}, root.file, ("schema",))
    if len(tables) == 1 and not named:
        return tables[0]
    wanted = text(named) or own_table or ""
    found = [each for each, name in zip(tables, names, strict=True) if name == wanted]
    found = found or [each for each in tables if fold(wanted) in _names(each)]
    if len(found) > 1:
        raise found[1].error(f"another table is also called '{wanted}'. Give each a name of its own.")
    if found:
        return found[0]
    choices = ", ".join(names[:_MOST_NAMED]) + (", …" if names[_MOST_NAMED:] else "")
    if not named:
        raise contract.entries["odcs"].error(f"{root.file.path} has several tables. Add table: with one of: {choices}.")
    cure = suggestion(wanted, names) or f"Use one of: {choices}."
    raise named.error(f"{root.file.path} has no table '{wanted}'. {cure}")


def _names(table: Setting) -> set[str]:
    return {fold(text(name)) for key in ("name", "physicalName", "id") if (name := table.get(key))}


def _fields_and_checks(
    table: Setting, document: Setting, policy_tags: Collection[str] | None, shortfall: Shortfall
) -> tuple[list[Setting], list[Setting]]:
    properties = listed(table.get("properties"))
    if not properties:
        shortfall.add(table, "it lists no properties, so no column is judged.")
    columns = {
        fold(text(name)): text(column_name(p)) for p in properties for name in (needed(p, "name"), column_name(p))
    }
    context = PipelineContext.of(document, list(columns.values()), policy_tags)
    key = [each for each in properties if flag(each.get("primaryKey"))]
    key_names = [text(column_name(each)) for each in key]
    merge_key = frozenset(map(fold, () if context.merge_key is None else context.merge_key or key_names))
    checks = Checks(context, shortfall, _names(table), columns, merge_key, _own_checks(document))
    fields = [field_of(each, checks) for each in properties]
    for rule in listed(table.get("quality")):
        add_rule(rule, (), checks)
    is_waived = (wanted := ours(table).get("check_key")) and not flag(wanted)
    if key and merge_key != set(map(fold, key_names)) and not is_waived:
        _check_key(key, key_names, checks)
    return fields, checks.found


def _check_key(key: Sequence[Setting], names: list[str], checks: Checks) -> None:
    """Checks that the key is filled and unique, as a merge on it would by itself."""
    for prop, name in zip(key, names, strict=True):
        if not flag(prop.get("required")):
            checks.add(made(prop.entries["primaryKey"], {"field": name, "rule": "not_null"}))
    rule = {"unique_with": names[1:]} if names[1:] else "unique"
    checks.add(made(key[0].entries["primaryKey"], {"field": names[0], "rule": rule}))


def _own_checks(document: Setting) -> list[CheckConfig]:
    checks = []
    for each in listed(document.get("pipeline", "quality", "checks")):
        with suppress(ValidationError):  # It is refused with the rest of the pipeline.
            checks.append(CheckConfig.model_validate(each.data))
    return checks


def _with_sla(pipeline: Setting, exported: Setting | None, limits: list[Setting]) -> Setting:
    """Of two limits on staleness the tighter holds."""
    own = pipeline.get("sla") or pipeline.holding({})
    if not (exported or limits) or not isinstance(own.value, dict):
        return pipeline
    sla, own_limit = (exported.entries if exported else {}) | own.entries, own.get("max_staleness_secs")
    if limits and (own_limit is None or as_number(own_limit.value) is not None):
        sla["max_staleness_secs"] = min(filter(None, (own_limit, *limits)), key=number)
    return pipeline.updated(sla=own.holding(sla))


def _refuse_references(taken: Setting) -> None:
    """A contract may be another team's, and must not be able to read this one's secrets."""
    for at, written in texts_in(taken.data, ()):
        if re.search(r"\$\{(?!partition)", written):
            raise ConfigError(taken.describe(at, "a contract holds no ${…} reference. Write the value out."))
