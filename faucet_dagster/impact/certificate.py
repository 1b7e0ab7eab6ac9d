"""A record of what was searched and decided, which anyone with the ledger can derive again."""

import hashlib
import hmac
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from faucet_dagster.core.errors import ConfigError, os_failure
from faucet_dagster.core.identity import full_name
from faucet_dagster.impact.decisions import Impact, impact_of
from faucet_dagster.lineage.graph.graph import ColumnGraph, Field

CERTIFICATE_VERSION = 1
MAX_BYTES = 500_000_000
_SEALS = ("hash", "signature")
_FINDINGS = ("scope", "evidence", "decisions")


@dataclass(frozen=True)
class Verification:
    problems: list[str]
    signed: bool = False

    @property
    def valid(self) -> bool:
        return not self.problems


def findings(graph: ColumnGraph, fields: Sequence[Field], impacts: Sequence[Impact] | None = None) -> dict[str, Any]:
    """All that follows from the evidence alone, in an order that does too."""
    impacts = [impact_of(graph, field) for field in fields] if impacts is None else impacts
    steps = [step for impact in impacts for step in impact.searched]
    nodes = {*(field.node for field in fields), *(step.output for step in steps)}
    evidence = {(graph.nodes[step.output].label, step.job, step.digest) for step in steps}
    decisions = (decision for impact in impacts for decision in impact.decisions.values())
    return {
        "fields": [graph.name(field) for field in fields],
        "scope": sorted(full_name(graph.nodes[node].names[0]).removeprefix("::") for node in nodes),
        "evidence": [{"dataset": dataset, "job": job, "digest": digest} for dataset, job, digest in sorted(evidence)],
        "decisions": [
            vars(each) | {"path": list(each.path), "columns": sorted(each.columns)}
            for each in sorted(decisions, key=lambda each: (each.field, each.consumer))
        ],
    }


def digest(content: Mapping[str, Any]) -> str:
    """SHA-256 of its JSON in UTF-8, with sorted keys and no spaces."""
    text = json.dumps(content, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def certify(found: Mapping[str, Any], key: str | None) -> dict[str, Any]:
    content = {"version": CERTIFICATE_VERSION, "issued_at": datetime.now(UTC).isoformat(timespec="seconds"), **found}
    sealed = digest(content)
    return content | {"hash": sealed} | ({"signature": _signature(sealed, key)} if key else {})


def verify(graph: ColumnGraph, certificate: Any, key: str | None) -> Verification:
    if not isinstance(certificate, dict) or not isinstance(certificate.get("hash"), str):
        return Verification(["this is not a certificate, or no longer one. Make one with: impact --certificate"])
    if digest({name: each for name, each in certificate.items() if name not in _SEALS}) != certificate["hash"]:
        return Verification(["it was edited: its content does not give its hash."])
    if certificate.get("version") != CERTIFICATE_VERSION:
        return Verification(["it is from a later release of faucet-dagster. Upgrade this one."])
    problems = _signature_problems(certificate, key) or _changes(graph, certificate)
    return Verification(problems, signed=key is not None and not problems)


def write_certificate(path: Path, certificate: Mapping[str, Any]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(msgspec.json.format(msgspec.json.encode(certificate)) + b"\n")
    except OSError as error:
        raise os_failure(f"write {path}", error) from None


def read_certificate(path: Path) -> Any:
    """None if it is not JSON, or has a key twice: a reader and the hash might then see different values."""
    try:
        with path.open("rb") as file:
            content = file.read(min(path.stat().st_size, MAX_BYTES) + 1)
    except OSError as error:
        raise ConfigError(f"{os_failure(f'read {path}', error).message}. Check the path.") from None
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{path} has over {MAX_BYTES:,} bytes, and so is no certificate. Check the path.")
    try:
        return json.loads(content, object_pairs_hook=_with_each_key_once)
    except (ValueError, RecursionError):
        return None


def _with_each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key comes twice")
    return dict(pairs)


def _signature(sealed: str, key: str) -> str:
    return hmac.new(key.encode(), sealed.encode(), hashlib.sha256).hexdigest()


def _signature_problems(certificate: Mapping[str, Any], key: str | None) -> list[str]:
    signature = certificate.get("signature")
    if key is None:
        problem = "it is signed, and there is no key to check that. Set certificates.key in faucet.yaml."
        return [problem] if signature else []
    if signature is None:
        return ["it is not signed, and this project signs its certificates."]
    is_ours = hmac.compare_digest(repr(signature).encode(), repr(_signature(certificate["hash"], key)).encode())
    return [] if is_ours else ["its signature is not this project's: it was edited, or signed with another key."]


def _changes(graph: ColumnGraph, certificate: Mapping[str, Any]) -> list[str]:
    names = certificate.get("fields")
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        return ["it was edited: it names no field."]
    try:
        today = findings(graph, [graph.field(name, rows_too=True) for name in names])
    except ConfigError as error:
        return [f"the lineage has changed: {error.message}"]
    if not (changed := [part for part in _FINDINGS if certificate.get(part) != today[part]]):
        return []
    problem = f"the lineage has changed, or it was edited: its {changed[-1]} would differ now."
    return [problem, *_new_decisions(certificate.get("decisions"), today["decisions"])]


def _new_decisions(certified: Any, today: Sequence[Mapping[str, Any]]) -> list[str]:
    listed = certified if isinstance(certified, list) else []
    then = {(str(e.get("field")), str(e.get("consumer"))): e.get("decision") for e in listed if isinstance(e, dict)}
    changed = [each for each in today if then.get((each["field"], each["consumer"])) != each["decision"]]
    return [f"{each['consumer']} is now {each['decision']} for {each['field']}." for each in changed[:10]]
