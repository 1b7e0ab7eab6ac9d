import json
from decimal import Decimal

import duckdb
import openpyxl
import pytest
import sqlglot
from hypothesis import given, strategies as st

from faucet_dagster import ConfigError, FaucetError
from faucet_dagster.costs.billing import export_sql, recorded_costs, report_costs
from faucet_dagster.costs.comparison import compare_costs, total_of
from faucet_dagster.costs.money import exactly, shared_out
from faucet_dagster.costs.tags import Teams
from faucet_dagster.project.estate import Estate

HEADER = "tag,credits,rate\n"


@pytest.fixture
def costs(workspace):
    def report(usage, bill, settings="", name="usage.csv", adjustments=None, **options):
        workspace.write("faucet.yaml", f"teams: [ml, bi, Data Platform]\n{settings}")
        path = workspace.write(name, usage) if usage is not None else workspace.folder / name
        adjusted = adjustments and workspace.write("adjustments.csv", adjustments)
        return report_costs(Estate.around(workspace.folder), path, bill, adjustments=adjusted, **options)

    return report


def totals(report):
    return {team: amount for team, amount in report.to_dict()["totals"].items() if amount != "0"}


def test_usage_is_reconciled_to_the_bill(costs):
    report = costs(HEADER + "team=ml/pipeline=ltv,0.1,3\nteam=ml,0.2,3\nteam=bi/env=prod,1,0.07\n,1,0.01\n", "1")
    assert totals(report) == {"ml": "0.9", "bi": "0.07", "UNALLOCATED": "0.01", "SHARED_UNALLOCATED": "0.02"}
    assert report.coverage == Decimal("0.97")


def test_no_digit_is_lost_however_many_there_are(costs):
    report = costs(HEADER + "team=ml,12345678901234567.123456789,0.123456789012345678\n", "2000000000000000")
    assert totals(report)["ml"] == "1524157875323883.569272977518366104763907942"


@pytest.mark.parametrize(
    ("tag", "team", "doubt"),
    [
        (" Team = ML / pipeline = a ", "ml", None),
        ("team=data_platform/run=1a2b", "Data Platform", None),
        ("", "UNALLOCATED", "no team"),
        ("pipeline=a", "UNALLOCATED", "no team"),
        ("team=ghost", "UNALLOCATED", "unknown team"),
        ("team=unallocated", "UNALLOCATED", "reserved team"),
        ("team=ml/team=ml", "UNALLOCATED", "repeated key"),
        ("team=ml/env=a/ENV=b", "UNALLOCATED", "repeated key"),
        ("team=ml/", "UNALLOCATED", "malformed tag"),
        ("team=ml/env=", "UNALLOCATED", "malformed tag"),
        ("team=ml=bi", "UNALLOCATED", "malformed tag"),
        ("team=ml/tema=bi", "UNALLOCATED", "malformed tag"),
    ],
)
def test_a_tag_charges_a_team_only_beyond_doubt(tag, team, doubt):
    charge = Teams(["ml", "bi", "Data Platform"]).charge(tag)
    assert (charge.team, charge.doubt) == (team, doubt)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffTag;Credits;Rate\r\nteam=ml;1.200,50;2\r\n;1.200,50;2\r\n",
        'Usage, January\n\n tag ,credits,rate\nteam=ml,"1,200.50",$2.00\n,1200.5,$2.00\n\n',
        "tag\tcredits\trate\nteam=ml\t1.2005e3\t2\n\t1200.5\t2\n".encode("utf-16"),
        "rate,credits,tag\n2,1200.5,team=ml\n2,1200.5,\n",
        HEADER + "team=ml,1200.5,2\n,1200.5,2\nTotal,2401,\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_same(costs, saved):
    assert totals(costs(saved, 4802)) == {"ml": "2401", "UNALLOCATED": "2401"}


def test_a_workbook_and_json_lines_are_read(costs, workspace):
    book = openpyxl.Workbook()
    for row in (["tag", "credits", "rate"], ["team=ml", 0.1, 3]):
        book.active.append(row)
    book.save(workspace.given("usage.xlsx"))
    assert totals(costs(None, "0.3", name="usage.xlsx")) == {"ml": "0.3"}
    records = [{"tag": "team=ml", "credits": 0.1, "rate": "3"}, {"tag": None, "credits": 1, "rate": 1}]
    assert totals(costs(records, "1.3", name="usage.jsonl")) == {"ml": "0.3", "UNALLOCATED": "1"}


def test_numbers_that_could_be_read_two_ways_need_the_mark(costs):
    usage = 'tag,credits,rate\nteam=ml,"1,200",1\n'
    with pytest.raises(ConfigError, match="--decimal"):
        costs(usage, 2000)
    assert totals(costs(usage, 1200, decimal=".")) == {"ml": "1200"}


@pytest.mark.parametrize(
    ("usage", "bill", "said"),
    [
        (HEADER + "team=ml,2,3\n", "5.99", "comes to 6, which is above the bill of 5.99"),
        (HEADER + "team=ml,1,3\nteam=ml,-1,3\n", "9", "row 2 under the header, credits: it is negative"),
        (HEADER + "team=ml,1,-3\n", "9", "rate: it is negative"),
        (HEADER + "team=ml,1,3\nteam=ml,NaN,3\n", "9", "row 2 under the header, credits: it is not a finite"),
        (HEADER + "team=ml,1,Infinity\n", "9", "rate: it is not a finite"),
        (HEADER + "team=ml,1,3\nteam=ml,,3\n", "9", "credits: it is empty"),
        (HEADER + "team=ml,1,3\nteam=ml,1,3,4\nteam=ml,1,3\n", "9", "line 3"),
        ("tag,cost\nteam=ml,1\n", "9", "has no column credits"),
        ("tag,credits\nteam=ml,1\n", "9", "--rate"),
        ("", "9", "has no column tag"),
        (HEADER, "-1", "--bill takes a number from 0"),
        (HEADER, "nan", "--bill takes a number from 0"),
        (HEADER, "6,500", "--bill takes a number from 0"),
    ],
)
def test_impossible_figures_are_refused_and_not_recorded(costs, workspace, usage, bill, said):
    with pytest.raises(FaucetError, match=said):
        costs(usage, bill)
    assert recorded_costs(Estate.around(workspace.folder).ledger) == []


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("teams: [ml, Unallocated]", "reserved"),
        ("teams: [SHARED_UNALLOCATED]", "reserved"),
        ("teams: [ml, ML]", "cannot be told"),
        ("teams: [a/b]", "no / and no ="),
        ("teams: [ml]\ncosts: {spread: weights, weights: {mk: 1}}", "not among the teams"),
        ("teams: [ml]\ncosts: {spread: weights}", "Give both"),
    ],
)
def test_teams_that_could_mislead_are_refused(workspace, settings, said):
    workspace.write("faucet.yaml", settings)
    with pytest.raises(ConfigError, match=said):
        Estate.around(workspace.folder)


def test_coverage_is_undefined_for_a_bill_of_zero(costs):
    assert costs(HEADER, 0).to_dict()["coverage"] is None


def test_a_refund_is_an_adjustment_of_its_own(costs):
    report = costs(HEADER + "team=ml,10,3\n", 25, adjustments="tag,amount\nteam=ml,-8\nteam=bi,1\n")
    assert totals(report) == {"ml": "22", "bi": "1", "SHARED_UNALLOCATED": "2"}
    assert report.usage == {"ml": 30}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("{spread: usage}", {"ml": "8.67", "bi": "4.33"}),
        ("{spread: equal}", {"ml": "5.33", "bi": "4.33", "Data Platform": "3.34"}),
        ("{spread: weights, weights: {bi: 1}}", {"ml": "2", "bi": "11"}),
    ],
)
def test_what_is_shared_is_spread_by_the_stated_rule_and_adds_no_coverage(costs, settings, expected):
    report = costs(HEADER + "team=ml,2,1\nteam=bi,1,1\n", 13, f"costs: {settings}")
    assert (totals(report), report.coverage) == (expected, Decimal("0.2307692308"))


@given(st.decimals(0, 10**9, places=5), st.lists(st.decimals("0.001", 10**6, places=3), min_size=1, max_size=7))
def test_shares_add_up_exactly_and_each_is_within_a_cent(amount, weights):
    with exactly():
        shares = shared_out(amount, {str(n): weight for n, weight in enumerate(weights)})
    assert sum(shares.values()) == amount
    assert all(abs(shares[str(n)] - amount * each / sum(weights)) <= Decimal("0.01") for n, each in enumerate(weights))


def test_a_period_has_the_projects_zone_and_leaves_out_its_end(costs):
    times = ["2025-12-31 22:59:59Z", "2025-12-31 23:00:00Z", "2026-01-31 22:59:59Z", "2026-01-31 23:00:00Z"]
    usage = "tag,credits,rate,time\n" + "".join(f"team=ml,{10**n},1,{time}\n" for n, time in enumerate(times))
    report = costs(usage, 110, "costs: {timezone: Europe/Oslo}", period="2026-01")
    assert (totals(report), report.rows_outside) == ({"ml": "110"}, 2)


def test_days_are_the_zones_own(costs):
    usage = "tag,credits,rate,date\nteam=ml,1,1,2026-01-01\nteam=ml,10,1,2026-02-01\n"
    assert totals(costs(usage, 1, "costs: {timezone: America/Los_Angeles}", period="2026-01")) == {"ml": "1"}


def test_snowflakes_view_is_read_as_it_exports(costs):
    usage = (
        "QUERY_ID,QUERY_TAG,START_TIME,CREDITS_ATTRIBUTED_COMPUTE,CREDITS_USED_QUERY_ACCELERATION\n"
        "a,team=ml,2026-01-05 10:00:00.123 -0800,1.5e-05,\n"
        'b,"{""app"":""dbt""}",2026-01-05 10:00:00.000 -0800,1,0.5\n'
    )
    report = costs(usage, "3.00003", rate="2", period="2026-01")
    assert totals(report) == {"ml": "0.00003", "UNALLOCATED": "3"}
    with pytest.raises(ConfigError, match="would count twice"):
        costs(usage + "a,team=ml,2026-01-05 10:00:00.123 -0800,1,\n", 10, rate="2")


def test_bigquerys_jobs_are_priced_by_the_tib_and_scripts_count_once(costs):
    labels = [{"key": "tool", "value": "x"}, {"key": "team", "value": "bi"}]
    job = {"labels": labels, "end_time": "2026-01-05 10:00:00.123000 UTC", "total_bytes_billed": str(2**39)}
    jobs = [job | {"statement_type": "SELECT"}, job | {"statement_type": "SCRIPT"}, job | {"total_bytes_billed": None}]
    assert totals(costs(jobs, "3.125", name="jobs.jsonl", rate="6.25", period="2026-01")) == {"bi": "3.125"}


def test_the_bigquery_export_picks_the_period_and_is_read_back(costs, workspace):
    workspace.write("faucet.yaml", "costs: {timezone: Europe/Oslo}")
    sql = export_sql(Estate.around(workspace.folder), "bigquery", "2026-01")
    query = sqlglot.transpile(sql.replace("`region-us`.INFORMATION_SCHEMA.", ""), "bigquery", "duckdb")[0]
    with duckdb.connect() as database:
        database.execute("""create table jobs as select *, end_time as creation_time, 'QUERY' as job_type,
            [{key: 'team', value: 'ml'}] as labels, 1099511627776 as total_bytes_billed from (values
            ('a', 'SELECT', timestamptz '2025-12-31 23:30Z'), ('b', 'SCRIPT', '2026-01-02 00:00Z'),
            ('c', 'SELECT', '2026-01-31 23:30Z')) t(job_id, statement_type, end_time)""")
        database.sql(query).write_csv(str(workspace.given("jobs.csv")))
    report = costs(None, 5, "costs: {timezone: Europe/Oslo}", name="jobs.csv", rate=5, period="2026-01")
    assert (totals(report), report.rows_outside) == ({"ml": "5"}, 0)


def test_the_snowflake_export_names_the_columns_that_are_read(workspace):
    query = sqlglot.parse_one(export_sql(Estate.around(workspace.folder), "snowflake", "2026-02"), "snowflake")
    assert query.named_selects[1:4] == ["query_tag", "time", "credits_attributed_compute"]
    assert "2026-03-01 00:00:00+00:00" in query.args["where"].sql()


def test_a_change_is_split_into_price_usage_and_adjustments(costs):
    before = costs(HEADER + "team=ml,100,3\nteam=bi,10,3\n", 340, period="2026-01")
    after = costs(HEADER + "team=ml,120,4\n", 480, adjustments="tag,amount\nteam=ml,-20\n", period="2026-02")
    changes = compare_costs(before, after)
    assert list(changes["ml"].to_dict().values()) == ["300", "460", "160", "120", "60", "-20", "0"]
    assert list(changes["bi"].to_dict().values()) == ["30", "0", "-30", "0", "-30", "0", "0"]
    assert list(total_of(changes).to_dict().values()) == ["340", "480", "140", "120", "30", "-20", "10"]


@pytest.mark.parametrize("later", ["2026-02-01..2026-02-07", "2026-01", "2025-12"])
def test_periods_that_do_not_match_are_not_compared(costs, later):
    with pytest.raises(ConfigError, match=r"do not match|does not come after"):
        compare_costs(costs(HEADER, 1, period="2026-01"), costs(HEADER, 1, period=later))


def test_the_last_report_of_each_period_is_on_the_record(costs, workspace):
    for period, bill in [("2026-02", 7), ("2026-01", 5), ("2026-01", 6)]:
        costs(HEADER + "team=ml/pipeline=ltv,1,1\n", bill, period=period)
    recorded = recorded_costs(Estate.around(workspace.folder).ledger)
    assert [(lines[0].period, sum(Decimal(line.amount) for line in lines)) for lines in recorded] == [
        ("2026-02", 7),
        ("2026-01", 6),
    ]


@pytest.mark.slow
def test_the_commands_print_for_people_and_for_programs(workspace):
    workspace.write("faucet.yaml", "teams: [ml]")
    workspace.write("u.csv", "tag,credits,rate,date\nteam=ml,2,3,2026-01-09\nteam=ml,2,4,2026-02-09\n")
    printed = workspace.command("costs", "report", "u.csv", "--bill", "8", "--period", "2026-01").stdout
    assert "Bill: 8. Coverage: 75.00%." in printed
    both = ("u.csv", "u.csv", "--bills", "6", "8", "--periods", "2026-01", "2026-02", "--json")
    assert json.loads(workspace.command("costs", "compare", *both).stdout)["teams"]["ml"]["price"] == "2"


def test_a_row_of_totals_among_the_adjustments_is_left_out_with_a_warning(costs):
    adjustments = "tag,amount,why\nteam=ml,-1,refund\nteam=bi,2,fee\nteam=bi,3,fee\nTotal,4,\n"
    report = costs(f"{HEADER}team=ml,2,3\n", 10, adjustments=adjustments)
    assert (totals(report), ["was left out" in each for each in report.warnings]) == ({"ml": "5", "bi": "5"}, [True])
