"""Opens a request, and records what people decide on it."""

import secrets
import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime

import pyarrow as pa

from faucet_dagster.core.errors import ConfigError, RunError, nearest, suggestion
from faucet_dagster.core.names import fold
from faucet_dagster.erasure.aliases import resolve
from faucet_dagster.erasure.atlas import Atlas
from faucet_dagster.erasure.forms import Forms
from faucet_dagster.erasure.places.place import Action
from faucet_dagster.erasure.reach import Reach
from faucet_dagster.erasure.recording import record
from faucet_dagster.erasure.status import RequestStatus, Status, case_of, planned_places, proposal_of
from faucet_dagster.guardrails.masking.actions import fingerprint
from faucet_dagster.guardrails.suppress.cells import Identifier
from faucet_dagster.guardrails.suppress.people import People, kinds_in
from faucet_dagster.ledger.tables.audit import AuditEntry
from faucet_dagster.ledger.tables.erasure import ErasureRequest
from faucet_dagster.project.approvals import current_user, decide
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.suppression.binding import declared_kinds
from faucet_dagster.project.suppression.erased_list import erasure_key, refuse_other_key, update_list

ACKNOWLEDGED = "erasure-place"
MOST_CHARACTERS = 1000


def open_erasure(
    estate: Estate,
    identifiers: Mapping[str, str | int | Sequence[str | int]],
    *,
    ground: str,
    verified_by: str,
    by: str | None = None,
) -> RequestStatus:
    """Open a request to erase the person with those identifiers, given by kind. Only their digests are kept."""
    by, key = (by or current_user()).strip(), erasure_key(estate)
    if not (ground.strip() and verified_by.strip() and by):
        raise ConfigError(
            "a request needs its ground, and who verified the requester. Give --ground and --verified-by."
        )
    refuse_other_key(estate, fingerprint(key), (each.key_fingerprint for each in estate.ledger.rows(ErasureRequest)))
    reach = Reach(Atlas(estate))
    _refuse_unknown_kinds(estate)
    forms = forms_of(reach, key)
    given = (forms.digests(kind, _checked(estate, forms, kind, values)) for kind, values in identifiers.items())
    if not (digests := set().union(*given)):
        raise ConfigError("name the person by at least one identifier, as KIND=VALUE.")
    resolved = resolve(reach, forms, digests)
    for kind in resolved.ambiguous:
        raise RunError(
            f"those identifiers are found with several values of {kind}, so they are not one person's alone. Open the "
            f"request by {kind} only, or give every {kind} that is this person's."
        )
    _refuse_naming(key, resolved.digests, [ground, verified_by, by])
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
    return case_of(estate, request.request_id).status


def approve_erasure(
    estate: Estate, request_id: str, *, plan: str, reason: str, by: str | None = None, approve: bool = True
) -> RequestStatus:
    """Approve or reject the request's last plan, which is named so that nobody decides on one they have not seen."""
    case = case_of(estate, request_id)
    if case.plan is None:
        raise RunError(f"there is no plan to decide on. Make one with: faucet-dagster erase plan {case.id}")
    if plan.strip() != case.plan.plan_id:
        raise RunError(f"that is not the request's last plan. See it with: faucet-dagster erase plan {case.id}")
    _refuse_naming_if_known(estate, case.digests, [reason])
    decide(estate, proposal_of(case.request, case.plan), approve=approve, by=by, reason=reason)
    record(estate, [])
    return case_of(estate, case.id).status


def acknowledge_erasure(
    estate: Estate, request_id: str, places: Collection[str], *, reason: str, by: str | None = None
) -> None:
    """Give an owner's word for places that cannot be checked from here. The next verification takes it."""
    case, by = case_of(estate, request_id), (by or current_user()).strip()
    if case.plan is None:
        raise RunError(f"there is no plan yet. Make one with: faucet-dagster erase plan {case.id}")
    if not reason.strip():
        raise ConfigError("an acknowledgement needs its reason. Say with --reason what was done, or why nothing is.")
    _refuse_naming_if_known(estate, case.digests, [reason])
    planned = {each.place: each for each in planned_places(case.plan)}
    unchecked = {each.place for each in case.status.places if each.status in (Status.UNCHECKED, Status.ACKNOWLEDGED)}
    for name in places:
        if name not in planned:
            raise ConfigError(f"the plan has no such place. {suggestion(name, planned) or 'See its list.'}")
        place = planned[name]
        is_unread = place.rows is None and place.action not in (Action.KEEP, Action.SUPPRESS)
        if not (place.action == Action.ASK or is_unread or name in unchecked):
            raise RunError(f"{name} is checked by reading it, which nobody's word replaces.")
        if fold(by) not in map(fold, [*estate.config.approvers, *filter(None, [place.owner])]):
            whose = f"its owner, {place.owner}, or " if place.owner else ""
            raise RunError(f"'{by}' cannot answer for {name}. Ask {whose}an approver.")
    shared = {"action": "acknowledge", "topic": ACKNOWLEDGED, "subject": case.id, "decided_by": by}
    entries = [
        AuditEntry(
            **shared,  # type: ignore[arg-type]
            entry_id=str(uuid.uuid4()),
            reason=reason.strip(),
            decided_at=datetime.now(UTC),
            evidence=planned[name].scope,
            details=name,
        )
        for name in places
    ]
    record(estate, entries)


def forms_of(reach: Reach, key: str) -> Forms:
    """Under the masking rules of the pipelines that carry people's rows."""
    reached = {each.key for each in reach.datasets}
    pipelines = (each for each in reach.atlas.pipelines if reach.atlas.key(each.ends().sink.dataset) in reached)
    return Forms(key, reach.atlas.estate.config.erasure, pipelines)


def _checked(estate: Estate, forms: Forms, kind: str, values: str | int | Sequence[str | int]) -> list[str]:
    """An unknown kind is not repeated, as it may be the identifier itself."""
    if kind not in (kinds := declared_kinds(estate)):
        raise ConfigError(f"no dataset's `subject` has that kind of identifier. {nearest(kind, kinds)}")
    texts = [str(values)] if isinstance(values, str | int) else list(map(str, values))
    if any(len(text) > MOST_CHARACTERS or not text.isprintable() for text in map(str.strip, texts)):
        raise ConfigError(f"that {kind} is no line of text of up to {MOST_CHARACTERS:,} characters. Check it.")
    if forms.name_nobody(pa.array(texts, pa.string())).any():
        raise ConfigError(f"that {kind} is empty, redacted or a placeholder, which many people have. Give their own.")
    return texts


def _refuse_unknown_kinds(estate: Estate) -> None:
    kinds = declared_kinds(estate)
    for option in ("unique", "case_sensitive"):
        for kind in set(getattr(estate.config.erasure, option)) - kinds:
            raise estate.error(("erasure", option), f"no dataset's `subject` has '{kind}'. {nearest(kind, kinds)}")


def _refuse_naming(key: str, digests: Collection[str], texts: Iterable[str]) -> None:
    if People(key, digests).named_in(list(texts), [Identifier(kind, kind) for kind in kinds_in(digests)]).any():
        raise ConfigError("that text names the person, and the ledger would keep it. Refer to a ticket instead.")


def _refuse_naming_if_known(estate: Estate, digests: Collection[str], texts: Iterable[str]) -> None:
    """Whoever decides need not have the key."""
    key = None
    with suppress(ConfigError):
        key = erasure_key(estate)
    if key is not None:
        _refuse_naming(key, digests, texts)
