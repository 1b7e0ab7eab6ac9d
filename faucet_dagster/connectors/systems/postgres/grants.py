"""The statements that take a table from the readers it has to those it should have."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from faucet_dagster.connectors.systems.postgres.catalog import Place
from faucet_dagster.connectors.systems.postgres.privileges import POLICY_STATE, PUBLIC, Grant, Secured
from faucet_dagster.connectors.tables.names import BOOKKEEPING, literal
from faucet_dagster.connectors.tables.session import VALUE, Run
from faucet_dagster.core.names import quoted

_OUR_POLICY = f"{BOOKKEEPING}_rows_"


@dataclass(frozen=True)
class Allowance:
    """The `columns` of the rows whose value in each column of `only` is, as text, among those listed."""

    columns: Sequence[str]
    only: Mapping[str, Collection[str]]


def changes(table: Secured, allowed: Mapping[str, Allowance], trusted: Collection[str]) -> list[str]:
    """`trusted` roles keep their grants and every row. Any other loses what it is not `allowed`."""
    held: dict[str, list[Grant]] = defaultdict(list)
    for grant in table.grants:
        held[grant.role].append(grant)
    statements = list(_row_security(table, allowed, trusted))
    for role in sorted(set(trusted).intersection(table.readers)):  # It may read by a grant that is about to go.
        if all(grant.column is not None for grant in held[role]):
            statements.append(f"GRANT SELECT ON {table.place.sql} TO {quoted(role)}")
    for role in sorted({*held, *allowed} - set(trusted)):
        statements += _column_grants(table.place, role, held[role], allowed[role].columns if role in allowed else ())
    return statements


def revoke_all(place: Place, role: str) -> str:
    """It takes the grants on single columns too."""
    return f"REVOKE SELECT ON {place.sql} FROM {grantee(role)} CASCADE"


def grantee(role: str) -> str:
    return "PUBLIC" if role == PUBLIC else quoted(role)


def seal_policies(run: Run, place: Place) -> None:
    """Notes on each new policy what it says, which lets the next plan see an edit."""
    query = f"SELECT polname::text, {POLICY_STATE} FROM pg_policy WHERE polrelid = {VALUE}"
    for name, state in run(f"{query} AND obj_description(oid, 'pg_policy') ISNULL", place.oid):
        if name.startswith(_OUR_POLICY):
            run(f"COMMENT ON POLICY {quoted(name)} ON {place.sql} IS {literal(state)}")


def _column_grants(place: Place, role: str, held: Sequence[Grant], wanted: Sequence[str]) -> Iterator[str]:
    has = [grant.column for grant in held if grant.column is not None]
    if held and not (wanted and all(grant.column is not None and grant.is_plain for grant in held)):
        yield revoke_all(place, role)
        has = []
    if surplus := [name for name in has if name not in wanted]:
        yield f"REVOKE SELECT ({_names(surplus)}) ON {place.sql} FROM {grantee(role)}"
    if missing := [name for name in wanted if name not in has]:
        yield f"GRANT SELECT ({_names(missing)}) ON {place.sql} TO {grantee(role)}"


def _row_security(table: Secured, allowed: Mapping[str, Allowance], trusted: Collection[str]) -> Iterator[str]:
    name = table.place.sql
    wanted = {_OUR_POLICY + _digest(body): body for body in _policies(table, allowed, trusted)}
    ours = {policy: is_intact for policy, is_intact in table.policies.items() if policy.startswith(_OUR_POLICY)}
    for policy, is_intact in ours.items():
        if not (is_intact and policy in wanted):
            yield f"DROP POLICY {quoted(policy)} ON {name}"
    for policy, body in wanted.items():
        if not ours.get(policy):
            yield f"CREATE POLICY {quoted(policy)} ON {name} {body}"
    if wanted and not table.has_row_security:
        yield f"ALTER TABLE {name} ENABLE ROW LEVEL SECURITY"
    elif not wanted and table.has_row_security and ours and len(ours) == len(table.policies):
        yield f"ALTER TABLE {name} DISABLE ROW LEVEL SECURITY"


def _policies(table: Secured, allowed: Mapping[str, Allowance], trusted: Collection[str]) -> Iterator[str]:
    """The limits are restrictive, so that no policy that someone else adds can widen them."""
    limited = {role: allowance.only for role, allowance in sorted(allowed.items()) if allowance.only}
    if not limited:
        return
    if unbound := {*trusted, table.owner} - (set() if table.binds_owner else {table.owner}):
        yield f"TO {_names(sorted(unbound))} USING (true)"
    yield f"FOR SELECT TO {_names(sorted(allowed))} USING (true)"
    for role, only in limited.items():
        tests = (
            f'{quoted(column)}::text COLLATE "C" IN ({", ".join(map(literal, sorted(values)))})'
            for column, values in sorted(only.items())
        )
        yield f"AS RESTRICTIVE TO {quoted(role)} USING ({' AND '.join(tests)})"


def _names(names: Iterable[str]) -> str:
    return ", ".join(map(quoted, names))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
