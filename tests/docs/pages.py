"""The manual as the tests see it: pages, their blocks, and the marks that CONTRIBUTING.md describes."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
NAMES = [
    str(path.relative_to(ROOT))
    for path in (ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md")))
]
# A reader can follow these from top to bottom with no server, and so the tests do.
FIRST_READ = ["README.md", "docs/tutorial.md"]
TOPICS = (
    "costs",
    "impact",
    "ledger",
    "masking",
    "odcs",
    "partitions",
    "pipeline",
    "project",
    "python",
    "quarantine",
    "report",
)
FOLLOWED = [*FIRST_READ, *(f"docs/{topic}.md" for topic in TOPICS)]
MARKS = ("save", "exit", "not run", "given", "for")


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str
    marks: dict[str, str]

    @property
    def file(self):
        """The name that it is saved under."""
        named = re.match(r"(?:#|--) ([\w./-]+\.(?:ya?ml|py|toml|sql))\b", self.text)
        return self.marks.get("save", named and named[1])

    @property
    def steps(self):
        """Each command, with the output that is shown for it."""
        return steps_in(self.text, self.language) if self.language in ("sh", "console") else []


def steps_in(text, language="sh"):
    steps, lines = [], iter(text.splitlines())
    for line in lines:
        if language == "console" and not line.startswith("$ "):
            steps[-1][1].append(line)
        elif line.strip() and not line.startswith("#"):
            steps.append((_whole(line.removeprefix("$ ").strip(), lines), []))
    return steps


def _whole(command, lines):
    while command.endswith("\\"):
        command = f"{command[:-1]} {next(lines)}"
    if document := re.search(r"<<\s*'?(\w+)", command):
        command = "\n".join([command, *iter(lines.__next__, document[1]), document[1]])
    return command


class Page:
    def __init__(self, name, text):
        self.name = name
        self.tokens = MarkdownIt().enable("table").parse(text)

    @cached_property
    def blocks(self):
        blocks, marks, from_prose = [], {}, {}
        for token in self.tokens:
            if token.type == "html_block" and (mark := re.match(r"\s*<!-- ([a-z ]+):\s(.*)-->", token.content, re.S)):
                assert mark[1] in MARKS, f"{self._place(token)}: there is no mark '{mark[1]}'"
                marks[mark[1]] = mark[2].strip()
            elif token.type in ("fence", "code_block"):
                blocks.append(Block(self._place(token), token.info.strip(), token.content, from_prose | marks))
                marks, from_prose = {}, {}
            else:
                assert not marks, f"{self._place(token)}: a mark must stand right above its block"
                if token.type == "inline":
                    named = re.search(r"[Ss]ave\sthis\sas\s`(.+?)`", token.content)
                    from_prose = {"save": named[1]} if named else {}
        return blocks

    @property
    def spans(self):
        """The code inside sentences and tables."""
        return [each.content for each in self._inline if each.type == "code_inline"]

    @property
    def links(self):
        return [
            each.attrs.get("href") or each.attrs["src"] for each in self._inline if each.type in ("link_open", "image")
        ]

    @cached_property
    def anchors(self):
        """As GitHub makes them."""
        anchors = set()
        for opening, title in zip(self.tokens, self.tokens[1:], strict=False):
            if opening.type == "heading_open":
                plain = re.sub(r"[^\w\- ]", "", "".join(each.content for each in title.children).lower())
                slug = plain.replace(" ", "-")
                anchors.add(
                    next(each for each in (slug, *(f"{slug}-{n}" for n in range(1, 99))) if each not in anchors)
                )
        return anchors

    @property
    def _inline(self):
        return [each for token in self.tokens for each in token.children or ()]

    def _place(self, token):
        return f"{self.name}:{token.map[0] + 1}" if token.map else self.name


@cache
def page(name):
    return Page(name, (ROOT / name).read_text("utf-8"))
