"""Who can read a table today, as PostgreSQL's catalog has it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from faucet_dagster.connectors.systems.postgres.catalog import Place, resolve
from faucet_dagster.connectors.systems.postgres.types import Type
from faucet_dagster.connectors.tables.names import BOOKKEEPING
from faucet_dagster.connectors.tables.session import VALUE, Run
from faucet_dagster.core.types import kind

PUBLIC = ""
"""The grantee that is everyone. No role can have this name."""

POLICY_STATE = """md5(concat_ws('|', polcmd, polpermissive, ARRAY(SELECT pg_get_userbyid(r) FROM unnest(polroles) r
    ORDER BY 1), pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)))"""
"""A policy of ours has this as its comment, until someone alters it."""

_GRANTS = """
    SELECT oid, relowner, attname, grantor, CASE grantee WHEN 0 THEN '' ELSE pg_get_userbyid(grantee)::text END AS role,
        is_grantable
    FROM (
        SELECT oid, relowner, NULL::text AS attname, relacl AS acl FROM pg_class WHERE relacl NOTNULL
        UNION ALL SELECT c.oid, relowner, attname::text, attacl FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
        WHERE attacl NOTNULL AND NOT attisdropped
    ) lists, aclexplode(acl) WHERE privilege_type = 'SELECT' AND grantee <> relowner
"""
_TABLE = f"""
    SELECT relkind IN ('r', 'p'), relrowsecurity, relforcerowsecurity, pg_get_userbyid(relowner)::text,
        pg_has_role(relowner, 'USAGE'), ARRAY(SELECT rolname::text FROM pg_roles r
            WHERE has_table_privilege(r.oid, c.oid, 'SELECT') AND NOT pg_has_role(r.oid, relowner, 'USAGE'))
    FROM pg_class c WHERE oid = {VALUE}
"""
_COLUMNS = f"""
    SELECT attname::text, atttypid, atttypmod FROM pg_attribute
    WHERE attrelid = {VALUE} AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
_POLICIES = f"""
    SELECT polname::text, coalesce(obj_description(oid, 'pg_policy') = {POLICY_STATE}, false)
    FROM pg_policy WHERE polrelid = {VALUE} ORDER BY 1
"""
_ROLES = f"""
    SELECT rolname::text, rolsuper OR rolbypassrls OR EXISTS (SELECT FROM pg_auth_members WHERE member = r.oid)
    FROM pg_roles r WHERE rolname = ANY ({VALUE}::name[])
"""
_SCHEMA_USERS = f"""
    SELECT rolname::text FROM pg_roles r, pg_namespace n
    WHERE nspname = {VALUE} AND rolname = ANY ({VALUE}::name[]) AND has_schema_privilege(r.oid, n.oid, 'USAGE')
"""
_NAMED = "JOIN pg_class c ON c.oid = g.oid JOIN pg_namespace n ON n.oid = c.relnamespace"
_GRANTED_TO = f"""
    SELECT DISTINCT nspname::text, relname::text, g.oid, role FROM ({_GRANTS}) g {_NAMED}
    WHERE role = ANY ({VALUE}::text[]) ORDER BY 1, 2, 4
"""
# A view runs as its owner, and a partition, a parent and the table of staged loads have grants of their own.
_SIDE_DOORS = f"""
    WITH RECURSIVE edge (near, far) AS (
        SELECT refobjid, ev_class FROM pg_depend JOIN pg_rewrite w ON w.oid = objid
        WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass
        UNION SELECT inhparent, inhrelid FROM pg_inherits
    ), start (oid) AS (SELECT unnest({VALUE}::oid[])), door (oid) AS (
        SELECT oid FROM start
        UNION SELECT inhparent FROM pg_inherits WHERE inhrelid IN (TABLE start)
        UNION SELECT oid FROM pg_class WHERE relname = '{BOOKKEEPING}_parts'
            AND relnamespace IN (SELECT relnamespace FROM pg_class WHERE oid IN (TABLE start))
        UNION SELECT far FROM edge JOIN door ON near = door.oid
    )
    SELECT DISTINCT nspname::text, relname::text, g.oid, role FROM ({_GRANTS}) g {_NAMED}
    WHERE g.oid IN (TABLE door EXCEPT TABLE start) AND NOT EXISTS (
        SELECT FROM unnest(reloptions) o WHERE o ~* '^security_invoker=(on|t|true|y|yes|1)$'
    ) ORDER BY 1, 2, 4
"""


class Grant(NamedTuple):
    """SELECT on a column, or with None on the whole table. A `plain` one is the owner's, and cannot be passed on."""

    role: str
    column: str | None
    is_plain: bool


@dataclass(frozen=True)
class Secured:
    """A table or a view. `columns` have their kinds, and `policies` whether each is still as we made it."""

    place: Place
    columns: Mapping[str, str]
    grants: Sequence[Grant]
    policies: Mapping[str, bool]
    takes_row_security: bool
    has_row_security: bool
    binds_owner: bool
    owner: str
    is_ours_to_grant: bool
    readers: Collection[str]
    """The roles that may read all of it by some grant, be it to them, to a group of theirs or to everyone."""


def secured(run: Run, place: Place) -> Secured:
    columns = run(_COLUMNS, place.oid)
    types = resolve(run, [column[1:] for column in columns])
    kinds = {name: _kind(pg_type) for (name, *_), (pg_type, _) in zip(columns, types, strict=True)}
    query = f"SELECT role, attname, grantor = relowner AND NOT is_grantable FROM ({_GRANTS}) g WHERE oid = {VALUE}"
    grants = [Grant(*row) for row in run(f"{query} ORDER BY 1, 2", place.oid)]
    return Secured(place, kinds, grants, dict(run(_POLICIES, place.oid)), *run(_TABLE, place.oid)[0])


def _kind(pg_type: Type) -> str:
    """An enum, like any type that is not the catalog's own, is read as text."""
    return kind(pg_type.held) if pg_type.held else pg_type.sql or "string"


def roles(run: Run, names: Collection[str]) -> dict[str, bool]:
    """Those that exist, each with whether it has powers beyond its grants, its own or another role's."""
    return dict(run(_ROLES, list(names)))


def schema_users(run: Run, schema: str, names: Collection[str]) -> set[str]:
    return {name for (name,) in run(_SCHEMA_USERS, schema, list(names))}


def granted_to(run: Run, names: Collection[str]) -> list[tuple[Place, str]]:
    """Each relation in the database of which one of these roles may read something, with that role."""
    return [(Place(*row[:3]), row[3]) for row in run(_GRANTED_TO, list(names))]


def side_doors(run: Run, places: Collection[Place]) -> list[tuple[Place, str]]:
    """The other relations that show the rows of these, each with a role that may read it."""
    return [(Place(*row[:3]), row[3]) for row in run(_SIDE_DOORS, [place.oid for place in places])]
