from pathlib import Path
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from faucet_dagster import ConfigError
from faucet_dagster.costs.period import Period
from faucet_dagster.costs.sheet import Sheet

SAVE_IT = ". Save the table alone as CSV in UTF-8, with one header row first."


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    for name in sheets:
        sheet = book.create_sheet(name)
        sheet.append(["tag", "credits"])
        sheet.append(["team=ml", 2])
    book.save(path)
    return path


def refusal(read):
    with pytest.raises(ConfigError) as caught:
        read()
    return caught.value.message


def test_a_workbook_with_macros_is_a_workbook(tmp_path):
    assert Sheet.read(workbook(tmp_path / "usage.xlsm", "May")).numbers("credits") == [2]


def test_a_cure_names_no_key_of_a_pipeline_file(workspace):
    book = workbook(workspace.given("usage.xlsx"), "May", "June")
    assert refusal(lambda: Sheet.read(book)) == f"usage.xlsx has data on several sheets{SAVE_IT}"
    twice = workspace.write("twice.csv", "tag,credits,credits\nteam=ml,1,2\n")
    assert refusal(lambda: Sheet.read(twice)).endswith(f"apart from case and spaces{SAVE_IT}")
    doubtful = Sheet.read(workspace.write("usage.csv", 'day,credits\n01/02/2026,"1,200"\n'))
    assert refusal(lambda: doubtful.numbers("credits")).endswith('mark. Set --decimal to "." or ",".')
    assert "Set --date-format, for example" in refusal(lambda: doubtful.times("day", ZoneInfo("UTC")))


def test_an_empty_path_is_refused():
    assert refusal(lambda: Sheet.read(Path())) == "'.' names no file. Give the file's path."


@pytest.mark.parametrize("time", ["0001-01-01 00:00:00", "9999-12-31 23:59:59"])
def test_a_time_that_stands_for_none_is_refused_with_its_row(workspace, time):
    sheet = Sheet.read(workspace.write("usage.csv", f"tag,time\na,2026-01-01 00:00:00\nb,{time}\n"))
    message = refusal(lambda: sheet.times("time", ZoneInfo("Europe/Oslo")))
    assert "row 2 under the header, time: its year is 1 or 9999" in message


def test_a_period_at_the_start_of_the_calendar_is_refused():
    assert refusal(lambda: Period.parse("0001-01", "Europe/Oslo")).startswith("a period is a month")
