"""Opens a request, and records what people decide on it."""

import secrets
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from uuid import UUID, uuid4

import pyarrow as pa

from faucet_dagster.core.config import as_list
from faucet_dagster.core.errors import ConfigError, RunError, nearest, suggestion
from faucet_dagster.core.names import fold
from faucet_dagster.erasure.aliases import resolve
from faucet_dagster.erasure.dataset_map import DatasetMap
from faucet_dagster.erasure.forms import Forms
from faucet_dagster.erasure.mentions import refuse_mentions
from faucet_dagster.erasure.places.place import Action
from faucet_dagster.erasure.reach import Reach
from faucet_dagster.erasure.recording import record
from faucet_dagster.erasure.status import RequestHistory, RequestStatus, Status, history_of, planned_places, proposal_of
from faucet_dagster.guardrails.masking.actions import fingerprint
from faucet_dagster.ledger.tables.audit import AuditEntry
from faucet_dagster.ledger.tables.erasure import ErasureRequest
from faucet_dagster.project.approvals import current_user, decide
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.suppression.binding import declared_kinds
from faucet_dagster.project.suppression.erased_list import erasure_key, refuse_other_key, update_list

ACKNOWLEDGED = "erasure-place"
MOST_CHARACTERS = 1000
_Value = str | int | UUID


def open_erasure(
    estate: Estate,
    identifiers: Mapping[str, str | int | UUID | Collection[str | int | UUID]],
    *,
    ground: str,
    verified_by: str,
    by: str | None = None,
) -> RequestStatus:
    """Open a request to erase the person with those identifiers, as `{"email": "ann@example.com"}`. Only digests of
    them are kept. Returns the request's status, with its `request_id`. Raises `ConfigError` for an unknown kind, a
    placeholder or a text that names the person, and `FaucetError` if the identifiers are those of several people.
    """
    by, key = (by or current_user()).strip(), erasure_key(estate)
    if not (ground.strip() and verified_by.strip() and by):
        raise ConfigError(
            "a request needs its ground, and who verified the requester. Give --ground and --verified-by."
        )
    refuse_other_key(estate, fingerprint(key), (each.key_fingerprint for each in estate.ledger.rows(ErasureRequest)))
    reach = Reach(DatasetMap(estate))
    _refuse_unknown_kinds(estate)
    forms = forms_of(reach, key)
    given = (forms.digests(kind, _given_texts(estate, forms, kind, values)) for kind, values in identifiers.items())
    if not (digests := set().union(*given)):
        raise ConfigError("name the person by at least one identifier, as KIND=VALUE.")
    resolved = resolve(reach, forms, digests)
    if resolved.ambiguous:
        kind = resolved.ambiguous[0]
        raise RunError(
            f"those identifiers are found with several values of {kind}, so they are not one person's alone. Open the "
            f"request by {kind} only, or give every {kind} that is this person's."
        )
    refuse_mentions(key, resolved.digests, [ground, verified_by, by])
    request = ErasureRequest(
        request_id=f"er-{secrets.token_hex(5)}",
        ground=ground.strip(),
        verified_by=verified_by.strip(),
        opened_by=by,
        opened_at=datetime.now(UTC),
        key_fingerprint=fingerprint(key),
        masked_under=forms.fingerprints,
        digests=resolved.digests,
    )
    update_list(estate)
    record(estate, [request])
    return history_of(estate, request.request_id).status


def approve_erasure(
    estate: Estate, request_id: str, *, plan_id: str, reason: str, approve: bool = True, by: str | None = None
) -> RequestStatus:
    """Approve the request's last plan, or with `approve=False` reject it. Returns the request's status. Raises
    `FaucetError` if `plan_id` is not that plan's, or if `by` is no approver or opened the request.
    """
    history = history_of(estate, request_id)
    if history.plan is None:
        raise RunError(f"there is no plan to decide on. Make one with: faucet-dagster erase plan {history.id}")
    if plan_id.strip() != history.plan.plan_id:
        raise RunError(f"that is not the request's last plan. See it with: faucet-dagster erase plan {history.id}")
    _refuse_mentions_if_keyed(estate, history, reason)
    decide(estate, proposal_of(history.request, history.plan), approve=approve, by=by, reason=reason)
    record(estate, [])
    return history_of(estate, history.id).status


def acknowledge_erasure(
    estate: Estate, request_id: str, places: str | Collection[str], *, reason: str, by: str | None = None
) -> None:
    """Vouch for places that cannot be read from here, as their owner or an approver. The next `verify_erasure` or
    `run_erasure` counts them as settled. Raises `FaucetError`, and records nothing, if a place is not in the plan, is
    checked by reading, or is not one that `by` answers for.
    """
    history, by = history_of(estate, request_id), (by or current_user()).strip()
    if history.plan is None:
        raise RunError(f"there is no plan yet. Make one with: faucet-dagster erase plan {history.id}")
    if not reason.strip():
        raise ConfigError("an acknowledgement needs its reason. Say with --reason what was done, or why nothing is.")
    _refuse_mentions_if_keyed(estate, history, reason)
    planned = {each.place: each for each in planned_places(history.plan)}
    unchecked = {each.place for each in history.status.places if each.status in (Status.UNCHECKED, Status.ACKNOWLEDGED)}
    names: Collection[str] = as_list(places)
    for name in names:
        if name not in planned:
            raise ConfigError(f"the plan has no such place. {suggestion(name, planned) or 'See its list.'}")
        place = planned[name]
        is_unread = place.rows is None and place.action not in (Action.KEEP, Action.SUPPRESS)
        if not (place.action == Action.ASK or is_unread or name in unchecked):
            raise RunError(f"{name} is checked by reading it, which nobody's word replaces.")
        if fold(by) not in map(fold, [*estate.config.approvers, *filter(None, [place.owner])]):
            whose = f"its owner, {place.owner}, or " if place.owner else ""
            raise RunError(f"'{by}' cannot answer for {name}. Ask {whose}an approver.")
    entries = [
        AuditEntry(
            entry_id=str(uuid4()),
            action="acknowledge",
            topic=ACKNOWLEDGED,
            subject=history.id,
            decided_by=by,
            reason=reason.strip(),
            decided_at=datetime.now(UTC),
            evidence=planned[name].scope,
            details=name,
        )
        for name in names
    ]
    record(estate, entries)


def forms_of(reach: Reach, key: str) -> Forms:
    """The forms of identifiers under the masking rules of the pipelines that carry people's rows."""
    reached = {each.key for each in reach.datasets}
    pipelines = (
        each for each in reach.dataset_map.pipelines if reach.dataset_map.key(each.ends().sink.dataset) in reached
    )
    return Forms(key, reach.estate.config.erasure, pipelines)


def _given_texts(estate: Estate, forms: Forms, kind: str, values: _Value | Collection[_Value]) -> list[str]:
    """The values as text, checked. No error repeats the kind before it is known, as it may be the identifier."""
    if kind not in (kinds := declared_kinds(estate)):
        raise ConfigError(f"no dataset's `subject` has that kind of identifier. {nearest(kind, kinds)}")
    texts = list(map(str, values)) if isinstance(values, Collection) and not isinstance(values, str) else [str(values)]
    if any(len(text) > MOST_CHARACTERS or not text.isprintable() for text in map(str.strip, texts)):
        raise ConfigError(f"that {kind} is no line of text of up to {MOST_CHARACTERS:,} characters. Check it.")
    if forms.name_nobody(pa.array(texts, pa.string())).any():
        raise ConfigError(f"that {kind} is empty, redacted or a placeholder, which many people have. Give their own.")
    return texts


def _refuse_unknown_kinds(estate: Estate) -> None:
    kinds = declared_kinds(estate)
    for option in ("unique", "case_sensitive"):
        if unknown := set(getattr(estate.config.erasure, option)) - kinds:
            kind = min(unknown)
            raise estate.error(("erasure", option), f"no dataset's `subject` has '{kind}'. {nearest(kind, kinds)}")


def _refuse_mentions_if_keyed(estate: Estate, history: RequestHistory, reason: str) -> None:
    """Whoever decides need not have the key, and the reason then goes unchecked."""
    try:
        key = erasure_key(estate)
    except ConfigError:
        return
    refuse_mentions(key, history.digests, [reason])
