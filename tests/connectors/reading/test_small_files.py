import gzip
import random
from itertools import groupby

import pytest

from faucet_dagster.connectors.reading import limits
from faucet_dagster.connectors.systems.csv import cells, small_files
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.errors import RunError
from tests.connectors.reading.outcome import outcome_of, source_of

HEADERS = [["id", "name", "total"], ["name", "day", "total"], ["name", "total"], ["id", "note: 2024", "total"]]
ODD_CELLS = [
    *("", " ", '""', "Total", " Total", "North total", "Summer", "kg", "---", "n/a", "a@example.org", "Source: a b"),
    *('"a, b"', '"a\nb"', '"a""b"', '"a"b', '5" nail', "1;2;3", "1|2", "1,5", "Ærø", "\ufeffid", "\x1a", "a\rb", "\0"),
]
OPTIONS = [{}, {}, {"delimiter": ","}, {"keep_stray_rows": True}, {"null_values": ["n/a", "7"]}]
OPTIONS += [{"keep_empty_text": True}, {"header_row": 1}, {"encoding": "utf-8"}]


def odd_row(chance, header, rows):
    width, total = len(header), str(sum(int(row[-1]) for row in rows if row and row[-1].isdecimal()))
    return chance.choice(
        [
            *(header, [name.upper() for name in header], header[::-1], [], [""] * width, ["7"], ["7"] * (width + 1)),
            *(["Total", *[""] * (width - 2), total], [*[""] * (width - 1), total], ["kg"] * width, ["---"] * width),
            ["Generated on 2024-03-05", *[""] * (width - 1)],
            ["first", "second", "third"][:width],
        ]
    )


def small_file(chance, header, mark):
    values = {"name": ["Ann", "Bo", '"Lee, Jo"'], "day": ["2024-03-05", "05/03/2024"]}
    rows = [
        [chance.choice(values.get(name, ["7", "12", "2024"])) for name in header]
        for _ in range(chance.choice([0, 1, 2, 5, 8]))
    ]
    for _ in range(chance.choice([0, 0, 1, 1, 2])):
        if rows and chance.random() < 0.5 and (row := chance.choice(rows)):
            row[chance.randrange(len(row))] = chance.choice(ODD_CELLS)
        else:
            rows.insert(chance.choice([0, len(rows), len(rows) // 2]), list(odd_row(chance, header, rows)))
    rows = chance.choice([rows] * 20 + [[[*row, ""] for row in rows], [[*row[:-1], "1;2;3;4"] for row in rows]])
    end = chance.choice(["\n"] * 20 + ["\r\n", "\r"])
    text = end.join(mark.join(row) for row in [header, *rows]) + chance.choice([end, end, "", end * 2])
    content = text.encode(chance.choice(["utf-8"] * 9 + ["utf-8-sig", "utf-16", "windows-1252"]), "replace")
    return gzip.compress(content) if chance.random() < 0.05 else content


def by_column(rows):
    return [(name.lower(), values) for name, values in rows.to_pydict().items()]


def by_part(outcome):
    parts = (Batch.taking(list(own)) for _, own in groupby(outcome.batches, lambda batch: batch.part))
    return [(each.part, each.file, each.hints, by_column(each.rows), each.unreadable) for each in parts]


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 9))])
def test_a_folder_gives_what_its_files_give_one_by_one(seed, tmp_path, write, monkeypatch):
    monkeypatch.setattr(limits, "GROUP_FILES", 7)
    chance, options = random.Random(seed), {"file_column": "file", **OPTIONS[seed % len(OPTIONS)]}
    expected, detected, faulty = [], {}, []
    for number in range(45):
        if number % 15 == 0:
            header, mark = chance.choice(HEADERS), options.get("delimiter") or chance.choice([",", ",", ";", ", "])
        path = write(f"in/{number:02}.csv", small_file(chance, header, mark))
        try:
            alone = outcome_of(tmp_path, "csv", path=f"in/{path.name}", **options)
        except RunError as error:
            faulty.append((path, path.read_bytes(), error.message))
            path.unlink()
        else:
            expected += by_part(alone)
            for topic, finding in alone.detected.items():
                detected.setdefault(topic, {})[finding] = None
    together = outcome_of(tmp_path, "csv", path="in", **options)
    assert by_part(together) == expected
    assert {topic: together.detected[topic].split(" and ") for topic in detected} == {
        topic: list(findings) for topic, findings in detected.items()
    }
    for path, content, message in faulty[:2]:
        path.write_bytes(content)
        with pytest.raises(RunError) as caught:
            outcome_of(tmp_path, "csv", path="in", **options)
        assert caught.value.message == message
        path.unlink()


def test_regular_files_are_parsed_together_and_one_with_totals_by_itself(tmp_path, write, monkeypatch):
    parsed, read_cells = [], cells.read_cells

    def counting(*arguments):
        parsed.append(len(rows := read_cells(*arguments)))
        return rows

    monkeypatch.setattr(cells, "read_cells", counting)
    monkeypatch.setattr(small_files, "read_cells", counting)
    for number in range(6):
        write(f"in/{number}.csv", f"id,total\n{number},5\n9,6\n" + ("Total,11\n" if number == 3 else ""))
    outcome = outcome_of(tmp_path, "csv", path="in")
    assert parsed == [2, 11, 3]
    assert outcome.column("id") == ["0", "9", "1", "9", "2", "9", "3", "9", "4", "9", "5", "9"]
    assert outcome.bad == {8: "in/3.csv, line 4: a row of totals is not data. Remove it, or set `keep_stray_rows`"}


def test_a_small_file_that_changed_fails_after_the_files_before_it(tmp_path, write):
    for number in range(4):
        write(f"in/{number}.csv", f"id,total\n{number},5\n")
    with source_of(tmp_path, "csv", path="in").open() as reader:
        write("in/3.csv", "id,total\n3,5\n4,5\n")
        batches = reader.batches("run-1")
        assert [next(batches).part for _ in range(3)] == ["in/0.csv", "in/1.csv", "in/2.csv"]
        with pytest.raises(RunError, match=r"in/3\.csv changed"):
            next(batches)
