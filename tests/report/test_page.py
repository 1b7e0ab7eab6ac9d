import os
import random
import shutil
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect, sync_playwright

from faucet_dagster import ConfigError, open_erasure
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.costs.billing import report_costs
from faucet_dagster.impact.decisions import impact_of
from faucet_dagster.lineage.evidence import Derivation, Edge, Evidence, Flow, Gap
from faucet_dagster.lineage.graph.graph import Field
from faucet_dagster.project.graph.tracing import add_evidence
from faucet_dagster.report.page import write_report
from tests.impact.lineage import Lineage
from tests.workspace import end, masks, quality

pytestmark = pytest.mark.slow

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
MARTS = """
create view mart.billing as select sum(amount * 2) as total from raw.visits;
create view mart.ages as select avg(age) as mean from raw.visits;
create view mart.scored as select mystery(age) as score from raw.visits;
"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=QUIET) as browser:
        yield browser


@pytest.fixture
def lineage(workspace):
    return Lineage(workspace)


@pytest.fixture
def opened(browser, lineage):
    """It fails the test if the page errs, or asks for anything but itself."""
    page, faults = browser.new_page(viewport={"width": 1400, "height": 800}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def open_report():
        page.goto(write_report(lineage.estate, lineage.workspace.folder / "report.html").as_uri())
        return page

    yield open_report
    page.close()
    assert faults == []


@pytest.fixture
def clinic(lineage, workspace):
    workspace.write("faucet.yaml", "teams: [ml]\ndatasets: {raw.visits: {columns: {email: [pii.email]}}}")
    checks = quality("amount", {"gte": 0}, "warn")["checks"] + quality("age", {"lte": 120})["checks"]
    sink = end("duckdb", path="clinic.duckdb", table="raw.visits", write_mode="replace")
    workspace.define(sink=sink, masking=masks(email="hash"), quality={"checks": checks})
    for extra in ("", ",ward"):
        rows = ["ada@example.com,30,-5", "bo@example.com,31,5", "cy@example.com,340,5", "di@example.com,32,5"]
        workspace.write("in.csv", "".join(f"{row}{extra}\n" for row in ("email,age,amount", *rows)))
        workspace.run()
    lineage.sql(MARTS)
    report_costs(lineage.estate, workspace.write("u.csv", "tag,credits,rate\nteam=ml/pipeline=p,2,3\n"), 8)


def test_a_search_leads_to_decisions_in_colour_and_a_click_to_the_path(clinic, opened):
    page = opened()
    page.fill("#search", "visits amount")
    page.keyboard.press("Enter")
    for verdict, name in {"BLOCK": "mart.billing", "ALLOW": "mart.ages", "INCOMPLETE": "mart.scored"}.items():
        expect(page.locator(f".node.{verdict}")).to_have_attribute("data-name", name)
    fills = page.locator(".node:not(.origin) > rect").evaluate_all("all => all.map(it => getComputedStyle(it).fill)")
    assert len(set(fills)) == 3
    page.click(".node.BLOCK")
    expect(page.locator("#path a")).to_have_text(["clinic.raw.visits.amount", "mart.billing.total"])
    page.click(".node.INCOMPLETE")
    expect(page.locator("#panel")).to_contain_text("mystery", ignore_case=True)
    page.go_back()
    expect(page.locator("#path")).to_contain_text("amount * 2")


def test_each_tab_shows_its_records_and_no_value(clinic, opened, workspace):
    page = opened()
    for tab, texts in {
        "Quality": ["amount_gte", "75.00%"],
        "Drift": ["clinic.raw.visits.ward", "COLUMN_ADDED"],
        "Quarantine": ["8 2 1"],
        "Tags": ["clinic.raw.visits.email", "pii.email"],
        "Costs": ["a bill of 8", "ml 6 75.0% p (6)"],
        "Cases": ["1 BLOCK", "1 INCOMPLETE", "1 ALLOW"],
    }.items():
        page.click(f"#tabs >> text={tab}")
        for text in texts:
            expect(page.locator("#tables")).to_contain_text(text, use_inner_text=True)
    page.click("#tables a")
    expect(page.locator(".node.BLOCK")).to_have_count(1)
    assert workspace.leaks("ada@example.com") == []


def test_a_request_to_erase_is_shown_without_the_person(clinic, lineage, opened, workspace, monkeypatch):
    monkeypatch.setenv("ERASURE_KEY", "a-key-of-its-own-for-erasure-tests")
    settings = 'erasure: {key: "${env:ERASURE_KEY}"}\ndatasets: {raw.visits: {subject: {email: email}}}'
    workspace.write("faucet.yaml", settings)
    request = open_erasure(lineage.estate, {"email": "ada@example.com"}, ground="consent withdrawn", verified_by="bo")
    page = opened()
    page.click("#tabs >> text=Erasure")
    for text in (request.request_id, "opened", "consent withdrawn"):
        expect(page.locator("#tables tbody")).to_contain_text(text)
    assert workspace.leaks("ada@example.com") == []


def test_a_name_stays_text(lineage, opened):
    name = "<!--</script><img src=x onerror=alert(1)>&amp;$style"
    lineage.copy("w::a", f"w::{name}", name)
    page = opened()
    page.click("#found a[title=a]")
    page.click("#panel a.row")
    expect(page.locator("#panel h2")).to_have_text(f"a.{name}")
    expect(page.locator(".node.BLOCK")).to_have_attribute("data-name", name)
    assert page.locator("img").count() == 0


def test_a_column_that_its_schema_lacks_clears_nobody(lineage, opened):
    lineage.sql("create table t (x int); create view named as select z from t; create view v as select * from t")
    page = opened()
    page.goto(f"{page.url}#dataset=t&column=z&consumer=v")
    expect(page.locator(".node.INCOMPLETE")).to_have_attribute("data-name", "v")
    expect(page.locator("#panel")).to_contain_text("In the schema of t, this column is missing")


def test_an_empty_project_says_what_to_do(opened):
    expect(opened().locator("#panel")).to_contain_text("lineage import")


def test_only_a_page_is_overwritten(lineage, workspace):
    with pytest.raises(ConfigError, match=r"does not end in \.html"):
        write_report(lineage.estate, workspace.write("p.yaml", "kept"))


def tangle(datasets):
    """With gaps of both kinds, row edges, mentions and cycles."""
    chance, tables = random.Random(7), [Dataset("w", f"s{n % 9}.t{n}") for n in range(datasets)]
    for place, table in enumerate(tables[10:], 10):
        near = tables[max(0, place - 60) : place + (30 if chance.random() < 0.02 else 0)]
        inputs, mentioned = chance.sample(near, chance.choice([1, 1, 2])), chance.sample(near, chance.random() < 0.1)
        targets = [f"c{n}" for n in range(8)] + [None] * (chance.random() < 0.2)
        edges = [
            Edge(chance.choice(inputs + mentioned), f"c{chance.randrange(8)}", to, Flow.IDENTITY) for to in targets
        ]
        gaps = [Gap("blind", "Look.", chance.random() < 0.5)] * (chance.random() < 0.03)
        yield Derivation(table, tuple(inputs), tuple(edges), tuple(gaps), tuple(mentioned))


def test_at_500_datasets_the_page_works_and_decides_as_the_command_does(lineage, opened):
    add_evidence(lineage.estate, [Evidence("test:tangle", datetime.now(UTC), tuple(tangle(500)))])
    graph, page = lineage.estate.graph(), opened()
    expect(page.locator(".node")).to_have_count(500)
    asked = [(node, column) for node in range(0, 500, 3) for column in (-1, 0) if graph.nodes[node].columns]
    script = "all => all.map(it => [...decide(...it).decisions].map(([n, d]) => `${n} ${d.verdict}`).sort().join())"
    fields = (Field(node, graph.nodes[node].columns[0].name if column == 0 else None) for node, column in asked)
    decided = (impact_of(graph, field).decisions.items() for field in fields)
    expected = [",".join(sorted(f"{node} {each.decision}" for node, each in found)) for found in decided]
    assert page.evaluate(script, asked) == expected
    assert all(verdict in "".join(expected) for verdict in ("BLOCK", "ALLOW", "INCOMPLETE"))

    page.fill("#search", "s3.t12.c3")
    page.keyboard.press("Enter")
    page.locator("#panel a.row").last.click()
    expect(page.locator(".node.chosen")).to_be_in_viewport()
    assert page.locator(".node.chosen > rect").bounding_box()["width"] >= 119
