import re

import dagster as dg
import pytest

from faucet_dagster import ConfigError, governed_asset, guarded
from faucet_dagster.impact.assessment import decide_impact
from faucet_dagster.ledger.tables.cases import CaseEvent, HoldEvent
from faucet_dagster.project.graph.tracing import import_lineage
from tests.assets.deployment import failure
from tests.impact.estates import BAD, GOOD
from tests.workspace import quality

slow = pytest.mark.slow


def lineage(source="visits", **columns):
    deps = {name: [dg.TableColumnDep(dg.AssetKey(source), column)] for name, column in columns.items()}
    return {"dagster/column_lineage": dg.TableColumnLineage(deps)}


@slow
def test_in_the_very_run_of_a_bad_load_only_the_consumers_that_are_cleared_materialize(clinic):
    clinic.add("billing", reads=["amount"])
    clinic.add("invoices", ["billing"], guard=False)
    clinic.add("ages", reads=["age"])
    clinic.add("export")
    clinic.deliver(BAD)
    assert clinic.run() == ["ages", "visits"]

    assert re.fullmatch(
        r"BLOCK for \S+visits.jsonl.amount: it reads \S+visits.jsonl.amount\. "
        r"Case \w{10}: the check amount_gte failed for 1 of 2 rows\.",
        clinic.why("billing"),
    )
    assert clinic.why("invoices").startswith("It waits for billing, which is held. BLOCK for")
    assert "it does not say which columns of visits it reads" in clinic.why("export")
    assert "It waits for review: faucet-dagster review show " in clinic.why("export")
    ledger = clinic.estate.ledger
    assert sorted(event.asset for event in ledger.rows(HoldEvent)) == ["billing", "export", "invoices"]
    assert [event.action for event in ledger.rows(CaseEvent)] == ["opened"]
    assert clinic.run("billing", "export") == []


@slow
def test_a_good_load_frees_them_in_its_own_run(clinic):
    clinic.add("billing", reads=["amount"])
    clinic.add("invoices", ["billing"], guard=False)
    clinic.load(BAD)
    clinic.run("billing", "invoices")
    clinic.deliver(GOOD)
    assert clinic.run() == ["billing", "invoices", "visits"]
    released = clinic.estate.ledger.rows(HoldEvent, {"action": ["released"]})
    assert sorted(event.asset for event in released) == ["billing", "invoices"]


def test_a_load_by_the_command_holds_a_consumer_that_is_materialized_alone(clinic):
    clinic.add("billing", reads=["amount"])
    clinic.load(BAD)
    assert dg.materialize(clinic.assets, instance=clinic.deployment.instance).get_asset_materialization_events() == []


@slow
def test_quarantined_rows_hold_nobody(clinic):
    clinic.define(quality=quality("amount", {"gte": 0}, "quarantine"))
    clinic.add("billing", reads=["amount"])
    clinic.load(BAD)
    assert clinic.run("billing") == ["billing"]


@slow
def test_column_lineage_decides_through_an_asset_that_is_not_guarded(clinic):
    clinic.add("staged", guard=False, metadata=lineage(fee="amount", years="age"))
    clinic.add("billing", ["staged"], metadata=lineage("staged", total="fee"))
    clinic.add("ages", ["staged"], metadata=lineage("staged", oldest="years"))
    clinic.load(BAD)
    assert clinic.run("billing") == []
    assert clinic.run("staged", "ages", "billing") == ["ages", "staged"]
    assert [(each.consumer, each.decision) for each in decide_impact(clinic.estate, ["visits.amount"]).decisions] == [
        ("staged", "BLOCK"),
        ("ages", "ALLOW"),
        ("billing", "BLOCK"),
    ]


@slow
def test_a_guarded_asset_below_a_held_one_waits_also_if_the_column_spares_it(clinic):
    clinic.add("billing", metadata=lineage(total="amount", visit="id"))
    clinic.add("counts", ["billing"], reads=["visit"])
    clinic.load(BAD)
    assert clinic.run("counts") == []
    assert clinic.why("counts").startswith("It waits for billing")


@slow
def test_reported_column_lineage_counts_until_the_code_changes(clinic):
    def deploy(version):
        @clinic.guarded()
        @dg.asset(deps=["visits"], code_version=version)
        def ages():
            return dg.MaterializeResult(metadata=lineage(oldest="age"))

        clinic.assets = [ages]

    deploy("1")
    clinic.load(GOOD)
    clinic.run("ages")
    clinic.load(BAD)
    assert clinic.run("ages") == ["ages"]
    deploy("2")
    assert clinic.run("ages") == []
    assert "its column lineage is from before version 2 of its code" in clinic.why("ages")


@slow
@pytest.mark.parametrize(
    ("options", "gap"),
    [
        ({"reads": ["amuont"]}, "it is said to read 'amuont', which visits does not have"),
        (
            {
                "metadata": lineage(a="age")
                | {"dagster/column_schema": dg.TableSchema.from_name_type_dict({"b": "int"})}
            },
            "its column lineage leaves out its column 'b'",
        ),
        ({"metadata": {"dagster/table_name": "visits.jsonl"}}, "its names fit the table that it reads"),
    ],
)
def test_a_declaration_that_cannot_be_right_clears_nothing(clinic, options, gap):
    clinic.add("ages", **options)
    clinic.load(BAD)
    assert clinic.run("ages") == []
    assert gap in clinic.why("ages")


@slow
def test_an_assets_table_name_joins_it_to_its_imported_sql(clinic):
    clinic.define("append")
    clinic.load(BAD)
    sql = "create view by_age as select age from visits; create view dear as select age from visits where amount > 9"
    import_lineage(clinic.estate, [clinic.workspace.write("marts.sql", sql)])
    clinic.add("ages", metadata={"dagster/table_name": "by_age"})
    clinic.add("billing", metadata={"dagster/table_name": "dear"})
    assert clinic.run("ages", "billing") == ["ages"]
    assert clinic.why("billing").startswith("BLOCK")


def marts(clinic, *, can_subset, obeys=True):
    specs = [
        dg.AssetSpec(name, deps=["visits"], metadata=lineage(value=column), skippable=can_subset)
        for name, column in (("ages", "age"), ("billing", "amount"))
    ]

    @clinic.guarded()
    @dg.multi_asset(specs=specs, can_subset=can_subset)
    def both(context: dg.AssetExecutionContext):
        for key in sorted(context.selected_asset_keys) if obeys else ("ages", "billing"):
            yield dg.MaterializeResult(asset_key=key)

    clinic.assets = [both]
    clinic.load(BAD)


@slow
@pytest.mark.parametrize(("can_subset", "made"), [(True, ["ages"]), (False, [])])
def test_a_multi_asset_makes_its_free_assets_if_it_can_make_them_alone(clinic, can_subset, made):
    marts(clinic, can_subset=can_subset)
    assert clinic.run("ages", "billing") == made


@slow
def test_a_step_that_makes_a_held_asset_all_the_same_fails(clinic):
    marts(clinic, can_subset=True, obeys=False)
    assert failure(clinic.attempt("ages", "billing")).startswith("billing is held, and its step made it.")
    assert clinic.deployment.materialized("billing") is None


@slow
def test_a_guarded_asset_keeps_its_inputs_config_resources_and_checks(clinic):
    class Rate(dg.Config):
        times: int

    @clinic.guarded()
    @dg.asset(deps=["visits"])
    async def base() -> int:
        return 2

    @clinic.guarded()
    @dg.asset(check_specs=[dg.AssetCheckSpec("sane", asset="scaled")])
    def scaled(context: dg.AssetExecutionContext, config: Rate, extra: dg.ResourceParam[int], base: int):
        yield dg.Output(base * config.times + extra, metadata={"key": context.asset_key.to_user_string()})
        yield dg.AssetCheckResult(passed=True)

    @clinic.guarded()
    @dg.multi_asset(specs=[dg.AssetSpec("a", deps=["visits"]), dg.AssetSpec("b", deps=["visits"])])
    def silent():
        """Dagster materializes both, unasked."""

    config = {"ops": {"scaled": {"config": {"times": 3}}}}
    result = dg.materialize([base, scaled, silent], resources={"extra": 1}, run_config=config)
    assert (result.output_for_node("scaled"), len(result.get_asset_materialization_events())) == (7, 4)
    assert [each.passed for each in result.get_asset_check_evaluations()] == [True]


def test_a_guarded_asset_can_be_called_in_a_unit_test(clinic):
    @clinic.guarded()
    @dg.asset
    def doubled(visits: int) -> int:
        return 2 * visits

    assert doubled(4) == 8


def test_a_consumer_does_not_run_if_the_ledger_cannot_be_read(clinic):
    clinic.add("ages", reads=["age"])
    clinic.load(GOOD)
    for path in clinic.estate.ledger.spool.folder.glob("*"):
        if path.is_file():
            path.write_bytes(b"torn")
    assert failure(clinic.attempt("ages")).startswith("It does not run, as it cannot be told whether bad data")


@slow
def test_a_consumer_does_not_run_on_the_word_of_another_projects_ledger(clinic):
    other = clinic.workspace.write("other/faucet.yaml", "").parent
    clinic.assets = [guarded(other)(dg.asset(name="ages", deps=["visits"])(lambda: None))]
    assert "visits is loaded by a pipeline that is not of the project in" in failure(clinic.attempt("ages"))


def test_what_cannot_be_guarded_is_refused_at_definition(clinic, tmp_path_factory):
    asset = dg.asset(name="ages", deps=["visits"])(lambda: None)
    step = dg.op(name="step")(lambda: 1)
    refusals = {
        "needs the project's folder": lambda: guarded(asset),
        "is no folder of a project": lambda: guarded(tmp_path_factory.mktemp("empty")),
        "Put it above @asset": lambda: clinic.guarded()(lambda: None),
        "made by a graph of ops": lambda: clinic.guarded()(dg.graph_asset(name="whole")(lambda: step())),
        "a load is never held": lambda: clinic.guarded()(governed_asset(clinic.workspace.pipeline("visits"))),
        "is guarded twice": lambda: clinic.guarded()(clinic.guarded()(asset)),
        "has no deps": lambda: clinic.guarded()(dg.asset(name="alone")(lambda: None)),
        "selects none of the assets": lambda: clinic.guarded(only="group:marts")(asset),
        "is no dep of ages. Did you mean 'visits'": lambda: clinic.guarded(reads={"visit": ["age"]})(asset),
        "as a list of names": lambda: clinic.guarded(reads={"visits": "age"})(asset),
        "reads goes by dep": lambda: clinic.guarded(reads=["age"])(asset),
    }
    for message, define in refusals.items():
        with pytest.raises(ConfigError, match=message):
            define()


@slow
def test_a_monitors_check_on_a_table_that_no_pipeline_writes_holds_its_readers_until_it_passes(clinic):
    at, checks = "{type: csv, config: {path: in.csv}}", "[{field: amount, rule: {gte: 0}}]"
    clinic.workspace.write("faucet.yaml", f"datasets: {{claims: {{at: {at}, checks: {checks}}}}}\n")
    clinic.add("billing", ["datasets/claims"], reads=["amount"])
    for text, made in ((BAD, []), (GOOD, ["billing"])):
        clinic.deliver(text)
        assert clinic.workspace.command("monitor").returncode in (0, 1)
        assert clinic.run("billing") == made
