import pytest

from tests.docs.pages import FIRST_READ, FOLLOWED, Page, page
from tests.docs.reader import Reader


def follow(page, folder):
    reader = Reader(folder, in_process=page.name in FOLLOWED and page.name not in FIRST_READ)
    for block in page.blocks:
        reader.follow(block)


@pytest.mark.slow
@pytest.mark.parametrize("name", FOLLOWED)
def test_a_page_works_from_top_to_bottom(workspace, name):
    follow(page(name), workspace.folder)


def test_files_variables_and_the_folder_last_from_block_to_block(workspace):
    text = """
<!-- save: in/a.csv -->
```csv
id
```
<!-- given: export NAME=a.csv -->
```sh
cd in
cat > b.csv <<'END'
7 of 9
END
```
<!-- exit: 3 -->
```console
$ cat $NAME b.csv | tee ../../both
id
7 … 9
$ exit 3
```
"""
    follow(Page("p.md", text), workspace.folder)
    assert (workspace.folder / "both").read_text() == "id\n7 of 9\n"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```sh\nfalse\ntrue\n```", "p.md:1: `false` exits 1"),
        ("<!-- exit: 1 -->\n```sh\ntrue\n```", "`true` exits 0"),
        ("```console\n$ echo 12\n1\n```", "no line `1`"),
        ("```sh\necho 1\n```\n```text\n2\n```", "no line `2`"),
        ("```python\n1 / 0\n```", "ZeroDivisionError"),
        ("<!-- safe: a.csv -->\n```csv\n```", "there is no mark 'safe'"),
        ("<!-- exit: 1 -->\n\nText.", "right above its block"),
    ],
)
def test_a_page_that_is_wrong_fails(workspace, text, complaint):
    with pytest.raises(AssertionError, match=complaint):
        follow(Page("p.md", text), workspace.folder)
