import csv
import runpy
import shutil
import sys
from pathlib import Path

import dagster as dg
import pytest

from faucet_dagster import load_pipelines, run_pipeline
from faucet_dagster.cli.output.run_report import print_summary

ROOT = Path(__file__).parents[2]
SHOP = ROOT / "examples" / "shop"


@pytest.fixture
def generate(workspace, monkeypatch):
    """Copies the shop into the workspace, and gives a function that writes a day's exports."""
    for path in (*SHOP.glob("*.yaml"), SHOP / "generate.py"):
        shutil.copy(path, workspace.given(path.name))
    for name in ("customers", "orders", "parcels", "returns"):
        workspace.given(f"data/{name}.csv")

    def exports(day):
        monkeypatch.setattr(sys, "argv", ["generate.py", "--day", str(day)])
        runpy.run_path(str(workspace.folder / "generate.py"), run_name="__main__")

    return exports


def fates(report):
    return report.rows.read, report.rows.written, report.rows.quarantined, report.rows.filtered


def test_the_shop_loads_with_its_planted_faults_in_quarantine_and_the_summary_says_so(workspace, generate, capsys):
    generate(day=1)
    workspace.run("orders")
    generate(day=2)
    reports = [workspace.run(name) for name in ("customers", "eu_customers", "orders")]
    assert [fates(report) for report in reports] == [(500, 495, 5, 0), (495, 309, 0, 186), (4000, 3951, 10, 39)]
    assert [str(drift) for report in reports for drift in report.drift] == ["'Coupon' was added"]
    assert [report.warnings for report in reports] == [(), (), ()]
    assert workspace.values("record_index", "out/rejected/customers.jsonl") == [16, 57, 139, 232, 300]
    joined = "select count(*) from orders join eu_customers using (customer_id) where customer_email <> email"
    assert workspace.duckdb(f"select count(*), ({joined}) from orders", "out/shop.duckdb") == [(3951, 0)]
    with (workspace.folder / "data/customers.csv").open() as file:
        surnames = {row["name"].split()[1] for row in csv.DictReader(file)}
    assert workspace.leaks("@example.com", "+1 202 555", *surnames) == []

    print_summary(reports[-1], workspace.pipeline("orders"))
    lines = {" ".join(line.split()) for line in capsys.readouterr().out.splitlines()}
    assert lines >= {
        "Rows read 4,000 from data/orders.csv",
        "written 3,951 to orders in out/shop.duckdb (merge)",
        "quarantined 10 to out/rejected/orders.jsonl (7 quality, 3 contract)",
        "filtered 39 by the transforms",
        "Masked customer_email 3,959 hash",
        "amount_gte failed 4 bad of 3,960, kept out",
        "quantity_lte passed 3 bad of 3,961, within its threshold",
        "Drift Coupon safe 'Coupon' was added",
    }


def test_the_shipping_tables_load_only_new_rows_in_each_environment(workspace, generate, monkeypatch):
    def load():
        return [fates(run_pipeline(pipeline)) for pipeline in load_pipelines(workspace.folder / "shipping.yaml")]

    generate(day=1)
    load()
    generate(day=2)
    assert load() == [(300, 299, 1, 0), (20, 20, 0, 0)]
    monkeypatch.setenv("FAUCET_ENV", "staging")
    assert load() == [(600, 598, 2, 0), (40, 40, 0, 0)]
    assert workspace.duckdb("select count(*) from parcels", "out/staging.duckdb") == [(598,)]
    assert workspace.leaks("@example.com") == []


def test_the_root_definitions_load_with_no_secret(monkeypatch):
    monkeypatch.delenv("MASK_KEY", raising=False)
    definitions = runpy.run_path(str(ROOT / "definitions.py"))["defs"]
    dg.Definitions.validate_loadable(definitions)
    graph = definitions.resolve_asset_graph()
    assert sorted(key.to_user_string() for key in graph.materializable_asset_keys) == [
        "customers",
        "customers_quarantine",
        "eu_customers",
        "orders",
        "orders_quarantine",
        "shipping_parcels",
        "shipping_parcels_quarantine",
        "shipping_returns",
        "shipping_returns_quarantine",
    ]
    assert graph.get(dg.AssetKey("eu_customers")).parent_keys == {dg.AssetKey("customers")}
