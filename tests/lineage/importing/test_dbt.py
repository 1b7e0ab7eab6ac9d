"""Small manifests in dbt's form. test_dbt_project.py has those that dbt itself writes."""

import json
from datetime import UTC, datetime

import pytest

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.dbt import manifests_of
from faucet_dagster.project.graph.tracing import import_lineage
from tests.lineage.importing.estates import node, reason, verdicts

SOURCE, AMOUNT = "source.shop.landing.visits", "db.raw.visits.amount"
AGES = "select id, age from db.raw.visits"
INCREMENT = "{% if is_incremental() %} where amount > 0 {% endif %}"


def day(number):
    return datetime(2026, 1, number, tzinfo=UTC)


def model(sql=AGES, needs=(SOURCE,), *, raw=None, compiled=True, macros=(), parsed=1, config=None, **more):
    return {
        "database": "db",
        "schema": "mart",
        "original_file_path": "models/m.sql",
        "raw_code": raw or sql,
        "compiled_code": sql if compiled else None,
        "depends_on": {"nodes": list(needs), "macros": [f"macro.shop.{name}" for name in macros]},
        "created_at": day(parsed).timestamp(),
        "config": config or {},
    } | more


def columns(names):
    return {"columns": {name: {"name": name, "index": n, "type": "INT"} for n, name in enumerate(names.split())}}


@pytest.fixture
def after(workspace):
    """The decisions on `amount`, by model, once a manifest of that day is imported. The catalog is of day 1."""

    def decisions(on=1, *, kind="model", macros=None, catalog=None, adapter="duckdb", more=None, **models):
        metadata = {"project_name": "shop", "adapter_type": adapter, "generated_at": day(on).isoformat()}
        manifest = {
            "metadata": metadata,
            "nodes": {f"{kind}.shop.{name}": each | {"name": name} for name, each in models.items()},
            "sources": {SOURCE: {"name": "visits", "source_name": "landing", "relation_name": '"db"."raw"."visits"'}},
            "macros": {f"macro.shop.{name}": {"name": name, "macro_sql": sql} for name, sql in (macros or {}).items()},
        }
        listed = {f"{kind}.shop.{name}": columns(names) for name, names in (catalog or {}).items()}
        seen = {"nodes": listed, "sources": {SOURCE: columns("id amount age")}}
        workspace.write("catalog.json", json.dumps(seen | {"metadata": {"generated_at": day(1).isoformat()}}))
        import_lineage(Estate.around(workspace.folder), workspace.write("manifest.json", [manifest | (more or {})]))
        return {name.removeprefix("db.mart."): each for name, each in verdicts(workspace.folder, AMOUNT).items()}

    return decisions


def test_an_unchanged_model_keeps_its_sql_and_a_changed_one_is_a_gap(after):
    assert after(m=model(compiled=False)) == {"m": "INCOMPLETE"}
    assert after(2, m=model(macros=["f"]), macros={"f": "1"}) == {"m": "ALLOW"}
    assert after(3, m=model(macros=["f"], compiled=False, description="new"), macros={"f": "1"}) == {"m": "ALLOW"}
    assert after(4, m=model(macros=["f"], compiled=False), macros={"f": "2"}) == {"m": "INCOMPLETE"}
    assert after(5, m=model()) == {"m": "ALLOW"}
    assert after(6, m=model(f"{AGES} where amount > 0", compiled=False)) == {"m": "INCOMPLETE"}


def test_a_changed_ephemeral_model_outdates_those_that_hold_it(after):
    def models(inner, compiled):
        outer = model(f"with e as ({AGES}) select * from e", ["model.shop.e"], compiled=compiled)
        return {"e": model(inner, config={"materialized": "ephemeral"}), "m": outer}

    assert after(**models(AGES, True)) == {"m": "ALLOW"}
    assert after(2, **models(f"{AGES} where amount > 0", False)) == {"m": "INCOMPLETE"}


def test_a_catalog_older_than_a_changed_model_is_a_gap(workspace, after):
    assert after(m=model(), catalog={"m": "id age"}) == {"m": "ALLOW"}
    assert after(2, m=model(parsed=2), catalog={"m": "id age"}) == {"m": "ALLOW"}
    assert after(3, m=model(f"{AGES} where id > 0", parsed=3), catalog={"m": "id age"}) == {"m": "INCOMPLETE"}
    assert "catalog.json is older" in reason(workspace.folder, AMOUNT, "db.mart.m")


def test_a_model_that_has_gone_leaves_and_an_older_manifest_brings_nothing_back(after, caplog):
    after(a=model(), b=model())
    assert after(3, a=model()) == {"a": "ALLOW"}
    assert after(2, a=model("select amount from db.raw.visits"), b=model(), c=model()) == {"a": "ALLOW"}
    assert "a later manifest of shop" in caplog.text


def test_an_older_manifest_gives_the_sql_of_a_version_that_is_still_deployed(after):
    after(2, a=model(compiled=False), b=model(f"{AGES} where amount > 0", compiled=False))
    assert after(1, a=model(), b=model()) == {"a": "ALLOW", "b": "INCOMPLETE"}


def test_a_dependency_that_the_manifest_lacks_is_an_error(after):
    with pytest.raises(ConfigError, match=r"model\.shop\.m depends on model\.shop\.lost, which the manifest lacks"):
        after(m=model(needs=["model.shop.lost"]))


@pytest.mark.parametrize("content", ["", "[]", '{"metadata": {}}', '{"nodes": {"a": 1}}'])
def test_what_is_no_manifest_is_refused(workspace, content):
    with pytest.raises(ConfigError, match=r"manifest\.json: this is not a dbt manifest"):
        import_lineage(Estate.around(workspace.folder), workspace.write("manifest.json", content))


@pytest.mark.parametrize(
    ("each", "verdict"),
    [
        (model("select 1 as one"), "INCOMPLETE"),
        (model(language="python"), "INCOMPLETE"),
        (model(config={"materialized": "home_made"}), "INCOMPLETE"),
        (model(raw="{% set top = run_query('select 1') %}" + AGES), "INCOMPLETE"),
        (model(raw=AGES + INCREMENT, config={"materialized": "incremental"}), "INCOMPLETE"),
        (model(f"{AGES} where amount > 0", raw=AGES + INCREMENT, config={"materialized": "incremental"}), "BLOCK"),
        (
            model(
                f"{AGES} where id > 0",
                raw=AGES + "{% if is_incremental() %} where id > 0 {% else %} where amount > 0 {% endif %}",
                config={"materialized": "incremental"},
            ),
            "INCOMPLETE",
        ),
    ],
    ids=["unread_ref", "python", "custom", "run_query", "no_increment", "increment", "two_branches"],
)
def test_what_the_compiled_sql_does_not_show_is_a_gap(after, each, verdict):
    assert after(m=each) == {"m": verdict}


def test_an_adapter_of_unknown_dialect_is_a_gap(after):
    assert after(m=model(), adapter="home_made") == {"m": "INCOMPLETE"}


def test_a_full_refresh_does_not_lose_the_incremental_branch(after):
    same = {"raw": AGES + INCREMENT, "config": {"materialized": "incremental"}}
    after(m=model(f"{AGES} where amount > 0", **same))
    assert after(2, m=model(**same)) == {"m": "BLOCK"}


@pytest.mark.parametrize(
    ("kind", "config", "verdict"),
    [
        ("model", {"materialized": "incremental", "unique_key": "id"}, "ALLOW"),
        ("model", {"materialized": "incremental", "unique_key": "id || '-' || amount"}, "BLOCK"),
        ("model", {"materialized": "incremental", "unique_key": ["id", "amount"]}, "BLOCK"),
        ("model", {"partition_by": {"field": "amount"}}, "ALLOW"),
        ("model", {"partition_by": {"field": "amount"}, "partition_expiration_days": 7}, "BLOCK"),
        ("model", {"post-hook": [{"sql": "delete from {{ this }} where amount < 0"}]}, "BLOCK"),
        ("model", {"post-hook": [{"sql": "update {{this}} set age = amount"}]}, "BLOCK"),
        ("model", {"post-hook": [{"sql": "grant select, update on {{ this }} to {{ var('role') }}"}]}, "ALLOW"),
        ("model", {"post-hook": [{"sql": "{{ share(this) }}"}]}, "ALLOW"),
        ("model", {"pre-hook": [{"sql": "{{ purge(this) }}"}]}, "INCOMPLETE"),
        ("snapshot", {"unique_key": "id", "check_cols": ["age"]}, "ALLOW"),
        ("snapshot", {"unique_key": "id", "check_cols": "all"}, "BLOCK"),
        ("snapshot", {"unique_key": "id", "updated_at": "amount"}, "BLOCK"),
    ],
)
def test_keys_and_hooks_decide_which_rows_a_table_keeps(after, kind, config, verdict):
    macros = {"share": "grant select on {{ table }} to all", "purge": "delete from {{ table }} where amount < 0"}
    first = model("select * from db.raw.visits", config=config, macros=macros)
    assert (
        after(kind=kind, macros=macros, m=first, n=model("select age from db.mart.m", [f"{kind}.shop.m"]))["n"]
        == verdict
    )


def test_a_hook_that_is_not_followed_is_a_gap_for_the_models_own_columns_too(workspace, after):
    hooked = model(config={"post-hook": [{"sql": "{{ purge(this) }}"}]}, macros=["purge"])
    reader = model("select id from db.mart.m", ["model.shop.m"])
    after(macros={"purge": "delete from {{ table }} where age < 0"}, m=hooked, n=reader)
    assert verdicts(workspace.folder, "db.mart.m.age") == {"db.mart.n": "INCOMPLETE"}


def test_any_column_of_what_an_exposure_shows_reaches_it(after):
    def exposure(*needs):
        return {"depends_on": {"nodes": list(needs)}}

    exposures = {
        "exposure.shop.all": exposure("model.shop.m", "metric.shop.k"),
        "exposure.shop.m": exposure("model.shop.m"),
    }
    more = {"exposures": exposures, "metrics": {"metric.shop.k": exposure("model.shop.n")}}
    found = after(m=model(), n=model("select id, amount from db.raw.visits"), more=more)
    assert (found["exposure.shop.all"], found["exposure.shop.m"]) == ("BLOCK", "ALLOW")


def test_tags_owner_and_description_are_kept(workspace, after):
    documented = {"AGE": {"tags": ["eu"], "meta": {"pii": "age", "secret": True, "old": False}}, "gone": {}}
    after(m=model(columns=documented, description="Ages.", meta={"owner": "care"}))
    found = node(workspace.folder, "dbt::model.shop.m")
    assert (found.label, found.owner, found.about) == ("db.mart.m", "care", "Ages.")
    assert {each.name.lower(): each.tags for each in found.columns} == {"id": (), "age": ("eu", "pii.age", "secret")}


def test_projects_are_found_below_faucet_yaml_unless_it_lists_them(workspace):
    for name in ("a/dbt_project.yml", "a/dbt_packages/p/dbt_project.yml", "faucet.yaml"):
        workspace.write(name, "{}")
    assert manifests_of(Estate.around(workspace.folder)) == [workspace.folder / "a/target/manifest.json"]
    workspace.write("faucet.yaml", "dbt: {projects: [state/manifest.json]}")
    assert manifests_of(Estate.around(workspace.folder)) == [workspace.folder / "state/manifest.json"]
