"""One JSON file. Its content, not the source's type, says whether it is a document or JSON Lines."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from faucet_dagster.connectors.reading.archives import contents
from faucet_dagster.connectors.reading.source import FileSourceConfig, Part
from faucet_dagster.connectors.reading.spelling import DateFormat, DecimalMark
from faucet_dagster.connectors.reading.stored import StoredFile
from faucet_dagster.connectors.reading.text import Encoding, Text
from faucet_dagster.core.batch import Batch, Hints


class JsonFileConfig(FileSourceConfig):
    records_path: str = ""
    """The dotted path to the records, such as `data.items`. It may start with `$`."""
    encoding: Encoding | None = None
    """A codec's name, such as `windows-1251`. A byte-order mark outranks it."""
    decimal: DecimalMark | None = None
    """The decimal mark of numbers inside strings, in declared columns."""
    date_format: DateFormat | None = None
    """The form of dates inside strings, in declared columns: `%d/%m/%Y` or `DD/MM/YYYY`."""

    def parts(self, file: StoredFile) -> Sequence[Part]:
        hints = Hints(decimal=self.decimal, date_format=self.date_format)
        texts = (Text(content, self.encoding, may_be_legacy=False) for content in contents(file, self.suffixes))
        return [JsonPart(text, self.records_path, hints) for text in texts]


@dataclass(frozen=True)
class JsonPart:
    text: Text
    records_path: str
    hints: Hints
    schema = None

    @property
    def name(self) -> str:
        return self.text.name

    def batches(self) -> Iterator[Batch]:
        from faucet_dagster.connectors.reading.json.document import Document, folded_path
        from faucet_dagster.connectors.reading.json.lines import is_lines, read_lines
        from faucet_dagster.connectors.reading.json.records import Splitter

        path = folded_path(self.records_path)
        if not path and is_lines(self.text.head()):
            pieces = read_lines(self.text.chunks(), self.name)
        else:
            pieces = Document(self.text.chunks(), self.name).records(path)
        splitter = Splitter(self.name)
        for records in pieces:
            for batch in splitter.batches(records):
                yield replace(batch, hints=self.hints)

    def detected(self) -> Mapping[str, str]:
        return self.text.detected()
