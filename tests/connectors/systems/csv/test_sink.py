import pyarrow as pa
import pytest
from pydantic import ValidationError

from faucet_dagster.connectors.writing import text
from faucet_dagster.core.errors import RunError
from tests.connectors.targets import Target


def written(folder, columns, old=None, **options):
    target = Target.of("csv", folder, **options)
    if old is not None:
        target.path.write_bytes(old.encode())
    target.load("append", columns)
    return target.path.read_bytes().decode()


def test_null_is_an_empty_cell_and_empty_text_is_quoted(tmp_path):
    assert written(tmp_path, {"a": ["", None], "b": [None, 1]}) == 'a,b\n"",\n,1\n'


def test_a_null_makes_a_row_in_a_file_of_one_column(tmp_path):
    assert written(tmp_path, {"a": [None, 1]}) == 'a\n""\n1\n'


def test_only_what_a_reader_could_mistake_is_quoted(tmp_path):
    cells = ["a b", " a", "a;b", 'a"b', "a\rb", "a^b"]
    assert written(tmp_path, {"v": cells}, delimiter="^") == 'v\na b\n" a"\n"a;b"\n"a""b"\n"a\rb"\n"a^b"\n'


@pytest.mark.parametrize("delimiter", ["\t", "\\t", "tab"])
def test_a_tab_can_be_spelt(tmp_path, delimiter):
    assert written(tmp_path, {"a": [1], "b": [2]}, delimiter=delimiter) == "a\tb\n1\t2\n"


@pytest.mark.parametrize("delimiter", ["", ";;", '"', "\n", "x", "§"])
def test_a_wrong_delimiter_is_refused(tmp_path, delimiter):
    with pytest.raises(ValidationError, match="one ASCII mark"):
        written(tmp_path, {}, delimiter=delimiter)


def test_formulas_are_escaped_only_when_asked(tmp_path):
    columns = {"=h": ["=1", "+1", "-1+1", "@a", "\t=1", "＝1", "-5", "a=b"], "n": [-5] * 8}
    plain, escaped = Target.of("csv", tmp_path, "plain"), Target.of("csv", tmp_path, escape_formulas=True)
    plain.load("replace", columns)
    escaped.load("replace", columns)
    escaped.load("append", {"=h": ["\r=1"], "n": [float("-inf")]})
    assert plain.column("=h") == columns["=h"]
    assert escaped.column("'=h") == ["'=1", "'+1", "'-1+1", "'@a", "'\t=1", "'＝1", "-5", "a=b", "'\r=1"]
    assert escaped.column("n") == ["-5"] * 8 + ["-Infinity"]


@pytest.mark.parametrize("chunk_bytes", [1, 5, 1000])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a,b\n1,2", "a,b,c\n1,2,\n3,4,5\n"),
        ("b,a", "b,a,c\n4,3,5\n"),
        ('\ufeff"A",b\r\n"x\r\n""y""",""\r\n\r\n', '\ufeff"A",b,c\r\n"x\r\n""y""","",\r\n\r\n3,4,5\r\n'),
        ('a,b,c\n5" disk,é,\n', 'a,b,c\n5" disk,é,\n3,4,5\n'),
        ("a,,z\n1,2,3\n", "a,,z,b,c\n1,2,3,,\n3,,,4,5\n"),
        ("\n\n", "a,b,c\n3,4,5\n"),
        ("\ufeff\r\n\na,b,c\n", "\ufeffa,b,c\n3,4,5\n"),
    ],
)
def test_an_append_keeps_the_old_bytes(tmp_path, monkeypatch, old, new, chunk_bytes):
    monkeypatch.setattr(text, "_CHUNK_BYTES", chunk_bytes)
    assert written(tmp_path, {"a": [3], "b": [4], "c": [5]}, old) == new


@pytest.mark.parametrize(
    ("old", "words"),
    [
        ("a;b\nsecret;2\n", "Check `delimiter`"),
        ("secret,2\n", "names none of these columns"),
        ("sep=,\na,b\n", "names none of these columns"),
        ("a,b\nsecret,2,3\n", "as many cells"),
        ("a,b\nsecret\n", "as many cells"),
        ('a,b\n1,"secret\n', "a quote in it is not closed"),
        ('a,b\n1,"secret"x\n', "a quote in it is not closed"),
        ('"a";"b"\n', "a quote in it is not closed"),
    ],
)
def test_a_file_of_another_dialect_is_not_appended_to(tmp_path, old, words):
    with pytest.raises(RunError, match=words) as refused:
        written(tmp_path, {"a": [3], "b": [4]}, old)
    assert "secret" not in refused.value.message
    assert (tmp_path / "out.csv").read_text() == old


def read_back(target):
    with target.sink().source().open() as reader:
        return [row for batch in reader.batches("run") for row in batch.rows.to_pylist()]


@pytest.mark.parametrize("delimiter", [",", ";", "^", ":", " "])
def test_a_target_is_read_back_with_its_own_delimiter(tmp_path, delimiter):
    target = Target.of("csv", tmp_path, delimiter=delimiter)
    target.load("replace", {"id": [1, 2], "name": ["Lee, Jo", "a^b:c"]})
    assert read_back(target) == [{"id": "1", "name": "Lee, Jo"}, {"id": "2", "name": "a^b:c"}]


@pytest.mark.parametrize(
    "rows",
    [
        [{"name": "Lee", "n": "1"}, {"name": "Wu", "n": "2"}, {"name": "Sum", "n": "3"}],
        [{"name": "name", "n": "n"}, {"name": "Lee", "n": "1"}],
        [{"2023": "1999", "7": "8"}, {"2023": "2001", "7": "9"}],
        [{"Sales: 2024": "North", "b": "South"}, {"Sales: 2024": "1", "b": "2"}, {"Sales: 2024": "3", "b": "4"}],
    ],
    ids=["like totals", "like a header", "a header like data", "a header like a title"],
)
def test_every_row_of_a_target_is_read_back_whatever_it_looks_like(tmp_path, rows):
    target = Target.of("csv", tmp_path)
    target.load("replace", pa.RecordBatch.from_pylist(rows))
    assert read_back(target) == rows
