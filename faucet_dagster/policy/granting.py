"""Turns the policy into PostgreSQL roles, column grants and row-level security."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import product

from faucet_dagster.connectors.systems.postgres import catalog, grants, privileges
from faucet_dagster.connectors.systems.postgres.address import MAX_NAME_BYTES, Address
from faucet_dagster.connectors.systems.postgres.catalog import Place
from faucet_dagster.connectors.systems.postgres.connection import Connection
from faucet_dagster.connectors.systems.postgres.grants import Allowance
from faucet_dagster.connectors.systems.postgres.privileges import Secured
from faucet_dagster.connectors.tables.session import Run
from faucet_dagster.core.errors import RunError, suggestion
from faucet_dagster.core.names import fold, quoted
from faucet_dagster.policy.access import AccessControl, Identity
from faucet_dagster.policy.databases import GovernedTable, databases_of, logged_in
from faucet_dagster.policy.rows import COMPARABLE
from faucet_dagster.project.blocks.policy import Login, Policy
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.discovery import find_pipelines
from faucet_dagster.project.stores import stores_of

_APPLY_LOCK = 0x6661756365740001
"""The advisory lock under which one apply waits for another."""


@dataclass
class DatabasePlan:
    """`bypasses` are the ways around the policy that the statements leave open."""

    database: str
    statements: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    bypasses: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class AccessPlan:
    policy_version: str
    databases: list[DatabasePlan]
    warnings: Sequence[str]
    _targets: Sequence["_Database"] = field(repr=False)

    @property
    def is_empty(self) -> bool:
        return not any(each.statements for each in self.databases)

    def apply(self) -> None:
        """Run the statements, in one transaction a database. Raises `FaucetError` if one has changed since the plan."""
        for target, plan in zip(self._targets, self.databases, strict=True):
            if plan.statements:
                target.apply(plan.statements)


def plan_access(estate: Estate) -> AccessPlan:
    """Work out the grants and row-level security that bring the project's PostgreSQL datasets into line with the
    policy. It changes nothing. Returns `databases`, each with its `statements`, `notes` and `bypasses`, in a plan whose
    `apply()` runs them. Raises `ConfigError` with no policy, and `FaucetError` if a database cannot be governed.
    """
    if (policy := estate.config.policy) is None:
        raise estate.error((), "there is no policy to apply. Add a policy: block.")
    pipelines = find_pipelines(estate.folder)
    control, roles = AccessControl.of(estate, pipelines), role_names(estate, policy)
    admin = estate.resolved(Login, "policy", "postgres", "admin") if policy.postgres.admin else None
    targets = []
    for name, tables in databases_of(stores_of(estate, pipelines), pipelines).items():
        address = logged_in(tables[0].table.address, admin)
        targets.append(_Database(name, address, _located(tables), control, roles, policy.postgres.exempt))
    return AccessPlan(policy.version, [target.plan() for target in targets], control.warnings, targets)


def role_names(estate: Estate, policy: Policy) -> dict[str, Identity]:
    """The PostgreSQL role for each role and region. Its name has the environment, as roles belong to a server."""
    names: dict[str, Identity] = {}
    for who in map(Identity._make, product(policy.roles, policy.regions)):
        name = "_".join(filter(None, (policy.postgres.role_prefix, *who, estate.environment.name))).lower()
        if len(name.encode()) > MAX_NAME_BYTES or not name.isprintable() or name.startswith("pg_"):
            problem = f"PostgreSQL takes no role named '{name}': it must be printable, up to {MAX_NAME_BYTES} bytes"
            raise estate.error(("policy",), f"{problem}, and not start with pg_. Rename a part of it.")
        if names.setdefault(name, who) != who:
            raise estate.error(("policy",), f"{names[name]} and {who} would both be the role '{name}'. Rename one.")
    return names


@dataclass(frozen=True)
class _Located:
    """`users` are the roles as which the project's own pipelines reach it."""

    governed: GovernedTable
    place: Place
    users: frozenset[str]


def _located(tables: Sequence[GovernedTable]) -> list[_Located]:
    """Finds each table under its pipeline's own login, on which the search_path and the user depend."""
    users: dict[Address, str] = {}
    places: dict[int, Place] = {}
    for address in dict.fromkeys(address for each in tables for address in each.users):
        with closing(Connection(address, f"look at {address}")) as connection:
            [(users[address],)] = connection.run("SELECT current_user::text")
            own = ((n, each.table) for n, each in enumerate(tables) if each.table.address == address)
            places |= {n: catalog.find(connection.run, table) for n, table in own}
    return [_Located(each, places[n], frozenset(map(users.__getitem__, each.users))) for n, each in enumerate(tables)]


@dataclass(frozen=True)
class _Database:
    name: str
    address: Address
    tables: Sequence[_Located]
    control: AccessControl
    roles: Mapping[str, Identity]
    exempt: Collection[str]

    def plan(self) -> DatabasePlan:
        with closing(Connection(self.address, f"read the grants in {self.name}")) as connection:
            connection.begin("ISOLATION LEVEL REPEATABLE READ, READ ONLY", "jit = off")
            return self._plan(connection.run)

    def apply(self, shown: Sequence[str]) -> None:
        with closing(Connection(self.address, f"apply the policy to {self.name}")) as connection:
            connection.begin("ISOLATION LEVEL READ COMMITTED", "jit = off")
            connection.run(f"SELECT pg_advisory_xact_lock({_APPLY_LOCK})")
            statements = self._plan(connection.run).statements
            if not set(statements) <= set(shown):
                raise RunError(f"{self.name} has changed since the plan was made, so it was left alone. Run again.")
            for statement in statements:
                if not connection.attempt(statement, ("42501",)):
                    raise RunError(
                        f"nothing was changed in {self.name}, as its user may not run: {statement}. "
                        "Have an administrator run that, or name one in policy.postgres.admin."
                    )
            for place in self._places:
                grants.seal_policies(connection.run, place)
            # PostgreSQL only warns of a REVOKE that takes nothing away.
            if left := self._plan(connection.run).statements:
                raise RunError(
                    f"nothing was changed in {self.name}, as this has no effect: {left[0]}. "
                    "A role other than the owner gave that grant, and must revoke it."
                )
            connection.run("COMMIT")

    @property
    def _places(self) -> list[Place]:
        return [each.place for each in self.tables if each.place.oid is not None]

    def _plan(self, run: Run) -> DatabasePlan:
        plan, existing = DatabasePlan(self.name), privileges.roles(run, [*self.roles, *self.exempt])
        if name := next((name for name in self.exempt if name not in existing), None):
            cure = suggestion(name, [name for (name,) in run("SELECT rolname::text FROM pg_roles")]) or "Remove it."
            raise RunError(f"policy.postgres.exempt names '{name}', which is no role in {self.name}. {cure}")
        plan.statements += (f"CREATE ROLE {quoted(name)} NOLOGIN" for name in self.roles if name not in existing)
        readers: dict[str, set[str]] = {}
        for each in self.tables:
            if each.place.oid is None:
                plan.notes.append(f"{each.place.sql} does not exist yet. Apply again after its first load.")
                continue
            table = privileges.secured(run, each.place)
            allowed = self._allowances(each, table, plan.notes)
            statements = grants.changes(table, allowed, {*each.users, *self.exempt})
            if statements and not table.is_ours_to_grant:
                problem = f"{each.place.sql} belongs to {quoted(table.owner)}, and only its owner can change its grants"
                raise RunError(f"{problem}. Name that role, or a member of it, in policy.postgres.admin.")
            plan.statements += statements
            readers.setdefault(each.place.schema, set()).update(allowed)
        for schema, names in readers.items():
            missing = sorted(names - privileges.schema_users(run, schema, names))
            plan.statements += (f"GRANT USAGE ON SCHEMA {quoted(schema)} TO {quoted(name)}" for name in missing)
        governed = {place.oid for place in self._places}
        strays = (each for each in privileges.granted_to(run, self.roles) if each[0].oid not in governed)
        plan.statements += (grants.revoke_all(*each) for each in strays)
        return replace(plan, bypasses=self._bypasses(run, existing))

    def _allowances(self, located: _Located, table: Secured, notes: list[str]) -> dict[str, Allowance]:
        node, allowed = self.control.graph.node_of(located.governed.dataset), {}
        if taken := self.roles.keys() & {*located.users, *self.exempt, table.owner}:
            raise RunError(f"the policy's role '{min(taken)}' also owns, loads or is exempt. Change role_prefix.")
        if node is None:
            notes.append(f"lineage knows nothing of {table.place.sql}, so no role gets any of it. Run its pipeline.")
            return {}
        notes += self.control.missing_columns(node, list(table.columns))
        for name, who in self.roles.items():
            denials, rows = (
                self.control.column_denials(node, list(table.columns), who),
                self.control.row_filter(node, who),
            )
            columns = [column for column, denial in denials.items() if denial is None]
            if rows.denial or not columns:
                continue
            if obstacle := _obstacle(table, rows.only):
                notes.append(f"{quoted(name)} gets nothing of {table.place.sql}: {obstacle}.")
                continue
            spelt = {fold(column): column for column in table.columns}
            allowed[name] = Allowance(columns, {spelt[fold(column)]: values for column, values in rows.only.items()})
        return allowed

    def _bypasses(self, run: Run, existing: Mapping[str, bool]) -> list[str]:
        found = [
            f"{quoted(name)} is a superuser, bypasses row security or is a member of another role. Take that away."
            for name in self.roles
            if existing.get(name)
        ]
        harmless = {*self.roles, *self.exempt, *(user for each in self.tables for user in each.users)}
        found += (
            f"{grants.grantee(role)} can read governed rows through {place.sql}. Revoke that, or declare it with at:."
            for place, role in privileges.side_doors(run, self._places)
            if role not in harmless
        )
        return found


def _obstacle(table: Secured, limited: Collection[str]) -> str | None:
    """What keeps PostgreSQL from enforcing a row policy on these columns."""
    if limited and not table.takes_row_security:
        return "a row policy limits it, and only a table can have row-level security"
    for column in limited:
        kinds = [kind for name, kind in table.columns.items() if fold(name) == fold(column)]
        if len(kinds) != 1 or kinds[0] not in COMPARABLE:
            return f"its row policy needs one column '{column}' of text, integers, booleans or UUIDs"
    return None
