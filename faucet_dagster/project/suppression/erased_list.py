"""The list of erased people that loads go by. The ledger has the record, and this file spares a load the ledger."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from faucet_dagster.connectors.writing.disk import writing
from faucet_dagster.core.errors import ConfigError, FaucetError, RunError, written_later
from faucet_dagster.core.filesystem import locked, write_durably
from faucet_dagster.core.paths import expanded
from faucet_dagster.core.patience import answer_within
from faucet_dagster.ledger.tables.erasure import Suppression
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.state_store import shared_state

VERSION = 1
LEDGER_WAIT_SECS = 10.0


class Person(msgspec.Struct, frozen=True):
    key_fingerprint: str
    digests: tuple[str, ...]


class Columns(msgspec.Struct, frozen=True):
    """Each dataset's `identifiers`, as kind and field, and the dataset that each name in `datasets:` has `meant`."""

    identifiers: dict[str, list[tuple[str, str]]] = {}
    meant: dict[str, list[str]] = {}


class SuppressionList(msgspec.Struct, frozen=True):
    """`people` are by request. `columns` are as the last erasure found them, at the time `as_of`."""

    version: int = VERSION
    people: dict[str, Person] = {}
    columns: Columns = msgspec.field(default_factory=Columns)
    as_of: float = 0.0


def list_for_a_load(estate: Estate, *, dry_run: bool) -> SuppressionList:
    """The ledger is asked only if the file is not there, and the answer is kept as that file.

    Workers that share their state and not this file always ask, as an erasure may have been made on any of them.
    """
    config, found = estate.config.erasure, stored_list(estate)
    if found is not None and (config.list_folder or not shared_state(estate)):
        return found
    known = found or SuppressionList()
    if not config.key or (found and not has_ledger_elsewhere(estate)):
        return known
    rows = _from_ledger(estate)
    if not isinstance(rows, str):
        return _merged(known, rows) if dry_run else update_list(estate, rows)
    lack = "may be out of date" if found else f"is not at {_path(estate)}"
    problem = f"the list of erased people {lack}, and the ledger cannot give it ({rows})"
    if config.require_list:
        raise RunError(f"{problem}. Run again when it can.", retryable=True)
    cure = "When the ledger is back, check each request with: faucet-dagster erase verify"
    result = "somebody may not be" if found else "nobody is"
    logging.getLogger("faucet_dagster").warning("%s. So %s suppressed in this load. %s", problem, result, cure)
    return known


def stored_list(estate: Estate) -> SuppressionList | None:
    path = _path(estate)
    try:
        stored = msgspec.json.decode(path.read_bytes())
        if stored["version"] != VERSION:
            raise written_later(path)
        return msgspec.convert(stored, SuppressionList)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (msgspec.MsgspecError, KeyError, TypeError):
        cure = "Delete it, and make it anew with: faucet-dagster erase status"
        raise RunError(f"{path} is damaged, so erased people cannot be kept out. {cure}") from None


def update_list(estate: Estate, rows: Sequence[Suppression] | None = None) -> SuppressionList:
    """Adds those rows, or all that the ledger has. Nobody ever leaves the list."""
    rows, path = estate.ledger.rows(Suppression) if rows is None else rows, _path(estate)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with locked(path.parent):
            old = stored_list(estate)
            if (new := _merged(old or SuppressionList(), rows)) != old:
                write_durably(path, msgspec.json.encode(new))
    return new


def erasure_key(estate: Estate) -> str:
    if estate.config.erasure.key is None:
        cure = "Add erasure: {key: ${env:ERASURE_KEY}}, with a key that masks nothing."
        raise estate.error(("erasure",), f"erased people are known by digests, which need a key. {cure}")
    return _resolved(estate, estate.config.erasure.key, "key")


def refuse_other_key(estate: Estate, now: str, before: Iterable[str]) -> None:
    for other in (other for other in before if other != now):
        raise estate.error(
            ("erasure", "key"),
            f"people were listed under another key (fingerprint {other}, now {now}), and would not be known under "
            "this one. Restore that key.",
        )


def _merged(old: SuppressionList, rows: Iterable[Suppression]) -> SuppressionList:
    people, columns, as_of = dict(old.people), old.columns, old.as_of
    for row in rows:
        before = people[row.request_id].digests if row.request_id in people else ()
        people[row.request_id] = Person(row.key_fingerprint, tuple(sorted({*before, *row.digests})))
        if row.recorded_at.timestamp() > as_of:
            columns = msgspec.json.decode(row.columns_json, type=Columns)
            as_of = row.recorded_at.timestamp()
    return SuppressionList(VERSION, people, columns, as_of)


def _from_ledger(estate: Estate) -> list[Suppression] | str:
    """The ledger's rows, or why they cannot be had. A catalog that hangs is left behind."""
    answer = answer_within(LEDGER_WAIT_SECS, lambda: estate.ledger.rows(Suppression))
    if answer is None:
        return "it does not answer"
    return answer.message if isinstance(answer, FaucetError) else answer


def has_ledger_elsewhere(estate: Estate) -> bool:
    name = estate.environment.name
    config = (estate.config.environments[name].ledger if name else None) or estate.config.ledger
    return bool(config.path or config.catalog is not None)


def _path(estate: Estate) -> Path:
    folder = estate.config.erasure.list_folder
    start = estate.folder / expanded(_resolved(estate, folder, "list_folder")) if folder else estate.home
    return start / f"erased{f'@{estate.environment.name}' if estate.environment.name else ''}.json"


def _resolved(estate: Estate, written: str, key: str) -> str:
    try:
        return str(estate.secrets().resolve(written))
    except ConfigError as error:
        raise estate.error(("erasure", key), error.message) from None
