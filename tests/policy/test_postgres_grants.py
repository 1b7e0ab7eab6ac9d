"""Every claim is checked by logging in. Each test has a database and roles of its own."""

from secrets import token_hex

import psycopg
import pytest

from faucet_dagster.core.errors import RunError
from faucet_dagster.policy.granting import plan_access
from scripts.services import Postgres
from tests.connectors.targets import no_server
from tests.policy.project import POLICY
from tests.workspace import end

PEOPLE = "id,email,country,note\n1,ada@example.org,DE,x\n2,bob@example.org,US,y\n"
COLUMNS = {"id": "public", "country": "public", "email": ["pii.email", "eu_only"]}
ROWS = [{"column": "country", "by_region": {"EU": "all", "US": ["US"]}}]
DENIED = "denied"


class Site:
    """`loader` owns what it loads, and may make roles."""

    def __init__(self, project):
        self.project, self.name, self.password = project, f"acl{token_hex(4)}", token_hex(8)

    def url(self, role=None):
        login = f"{self.name}_{role}:{self.password}" if role else f"faucet:{Postgres().password}"
        return f"postgresql://{login}@127.0.0.1:{Postgres().port}/{self.name}"

    def sql(self, script, role=None):
        """`@` stands for the start of this test's role names."""
        with psycopg.connect(self.url(role), autocommit=True) as connection:
            try:
                cursor = connection.execute(script.replace("@", f"{self.name}_"))
            except psycopg.errors.InsufficientPrivilege:
                return DENIED
            return cursor.fetchall() if cursor.description else None

    def user(self, name, options=""):
        self.sql(f"CREATE ROLE @{name} LOGIN PASSWORD '{self.password}' {options}")

    def read(self, role, columns, table="crm.people"):
        self.sql(f"ALTER ROLE @{role} LOGIN PASSWORD '{self.password}'")
        return self.sql(f"SELECT {columns} FROM {table} ORDER BY 1", role)

    def declare(self, columns=COLUMNS, rows=ROWS, more=None, policy=None, **postgres):
        datasets = {"in.csv": {"columns": columns, "rows": rows}} | (more or {})
        self.project.declare(datasets, POLICY | {"postgres": {"role_prefix": self.name, **postgres}} | (policy or {}))

    def load(self, content=PEOPLE, table="crm.people", **options):
        self.project.workspace.write("in.csv", content)
        sink = end("postgres", **{"url": self.url("loader"), "table": table, "write_mode": "replace"} | options)
        self.project.workspace.define(sink=sink, dlq=None)
        self.project.workspace.run()

    def apply(self, exit=0):
        return self.project.ask("access", "apply", "--yes", exit=exit)["databases"][0]


@pytest.fixture
def site(project):
    if not Postgres().pid:
        no_server("PostgreSQL is not running. Run: make services")
    site = Site(project)
    with psycopg.connect(Postgres().url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {site.name}")
        site.user("loader", "CREATEROLE")
        site.sql(f"GRANT CREATE ON DATABASE {site.name} TO @loader")
        site.declare()
        yield site
        server.execute(f"DROP DATABASE {site.name} WITH (FORCE)")
        for (role,) in server.execute("SELECT rolname FROM pg_roles WHERE rolname ^@ %s", [site.name]).fetchall():
            server.execute(psycopg.sql.SQL("DROP ROLE {}").format(psycopg.sql.Identifier(role)))


def test_each_role_reads_what_the_policy_allows_also_after_a_replace(site):
    site.load()
    site.apply()
    site.load(PEOPLE + "3,cy@example.org,US,z\n")

    for role in ("analyst", "support", "admin"):
        assert site.read(f"{role}_us", "id, country") == [(2, "US"), (3, "US")]
        assert site.read(f"{role}_eu", "id") == [(1,), (2,), (3,)]
        assert site.read(f"{role}_us", "email") == site.read(f"{role}_eu", "note") == DENIED
    assert site.read("analyst_eu", "email") == DENIED
    assert site.read("support_eu", "email") == [("ada@example.org",), ("bob@example.org",), ("cy@example.org",)]
    assert site.apply()["statements"] == []


def test_the_plan_is_shown_and_not_applied_unasked(site):
    site.load()

    shown = site.project.cli("access", "apply", exit=1).stdout

    assert f'GRANT SELECT ("id", "country") ON "crm"."people" TO "{site.name}_analyst_us";\n' in shown
    assert site.project.ask("access", "apply", "--dry-run", "--yes", exit=1)["applied"] is False
    assert site.sql("SELECT count(*) FROM pg_roles WHERE rolname = '@analyst_us'") == [(0,)]


def test_what_no_longer_holds_is_revoked(site):
    site.load()
    site.apply()
    site.declare(COLUMNS | {"country": "eu_only"}, [], policy={"roles": ["support", "admin"]})
    site.apply()

    assert site.read("analyst_eu", "id") == site.read("admin_us", "country") == DENIED
    assert site.read("admin_us", "id") == [(1,), (2,)]
    assert site.sql("SELECT relrowsecurity FROM pg_class WHERE relname = 'people'") == [(False,)]

    site.load(table="crm.persons")
    site.apply()
    assert (site.read("admin_us", "id"), site.read("admin_us", "id", "crm.persons")) == (DENIED, [(1,), (2,)])


def test_grants_and_policies_that_would_defeat_it_are_undone_or_overruled(site):
    site.load()
    site.user("intern")
    site.user("dbt")
    site.declare(exempt=f"{site.name}_dbt")
    site.apply()
    [(policy,)] = site.sql("SELECT policyname FROM pg_policies WHERE roles = '{@admin_us}'")
    site.sql(
        "GRANT USAGE ON SCHEMA crm TO PUBLIC; GRANT SELECT ON crm.people TO PUBLIC, @analyst_us;"
        "GRANT SELECT (email) ON crm.people TO @intern; CREATE POLICY wide ON crm.people USING (true);"
        f"ALTER POLICY {policy} ON crm.people USING (true)"
    )
    site.apply()

    assert site.read("intern", "email") == site.read("intern", "id") == site.read("analyst_us", "email") == DENIED
    assert site.read("analyst_us", "id") == site.read("admin_us", "id") == [(2,)]
    assert site.read("dbt", "note") == [("x",), ("y",)]


def test_ways_around_the_policy_that_stay_open_are_named(site):
    site.load()
    site.user("admin_us", "BYPASSRLS")
    site.sql("CREATE VIEW crm.a AS TABLE crm.people; CREATE VIEW crm.b AS TABLE crm.a; GRANT SELECT ON crm.b TO PUBLIC")

    role, view = site.apply(exit=1)["bypasses"]

    assert role.startswith(f'"{site.name}_admin_us" is a superuser, bypasses row security')
    assert view.startswith('PUBLIC can read governed rows through "crm"."b".')


def test_a_view_with_a_row_policy_is_granted_only_to_those_who_see_all(site):
    site.load()
    site.sql("CREATE VIEW crm.v AS TABLE crm.people", "loader")
    at = end("postgres", url=site.url("loader"), table="crm.v")
    site.declare(more={"v": {"at": at, "columns": COLUMNS, "rows": ROWS}})

    assert "only a table can have row-level security" in site.apply()["notes"][0]
    assert (site.read("admin_us", "id", "crm.v"), site.read("admin_eu", "id", "crm.v")) == (DENIED, [(1,), (2,)])


def test_a_loader_that_does_not_own_the_table_goes_on_merging(site):
    site.sql(
        "CREATE SCHEMA crm; CREATE TABLE crm.people (id bigint PRIMARY KEY, email text, country text, note text);"
        "GRANT ALL ON SCHEMA crm TO @loader; GRANT ALL ON crm.people TO PUBLIC"
    )
    site.load(write_mode="merge")
    assert "only its owner can change its grants" in site.project.error("access", "apply", "--yes")

    site.declare(admin={"user": "faucet", "password": Postgres().password})
    site.apply()
    site.load(PEOPLE.replace("DE", "US"), write_mode="merge")

    assert site.read("analyst_us", "id") == [(1,), (2,)]
    assert site.read("analyst_us", "email") == DENIED


def test_names_and_values_stay_text(site):
    odd, value = 'a"; drop table t; --%s', "it's \\ %s"
    site.declare({odd: "public"}, [{"column": odd, "by_region": {"US": [value]}}])
    site.load(f'"a""; drop table t; --%s",other\n{value},1\nno,2\n', table='"My s"."t.""x"')
    site.apply()

    assert site.read("analyst_us", '"a""; drop table t; --%s"', '"My s"."t.""x"') == [(value,)]
    assert site.apply()["statements"] == []


def test_a_failure_half_way_changes_nothing(site):
    site.load()
    site.user("lead")
    site.user("intern")
    site.sql("GRANT USAGE ON SCHEMA crm TO @lead; GRANT SELECT ON crm.people TO @lead WITH GRANT OPTION")
    site.sql("GRANT SELECT ON crm.people TO @intern", "lead")
    site.declare(exempt=f"{site.name}_lead")

    assert "A role other than the owner gave that grant" in site.project.error("access", "apply", "--yes")
    assert site.sql("SELECT (SELECT count(*) FROM pg_policies), to_regrole('@analyst_us')") == [(0, None)]


def test_nothing_is_run_that_the_plan_did_not_show(site):
    site.load()
    plan = plan_access(site.project.estate)
    site.sql("GRANT SELECT ON crm.people TO PUBLIC")

    with pytest.raises(RunError, match="has changed since the plan was made"):
        plan.apply()
