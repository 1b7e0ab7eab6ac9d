"""Reads delimited text."""

from collections.abc import Iterator, Sequence

from faucet_dagster.connectors.reading.archives import contents
from faucet_dagster.connectors.reading.source import Part
from faucet_dagster.connectors.reading.stored import StoredFile
from faucet_dagster.connectors.reading.text import Text
from faucet_dagster.connectors.systems.csv.options import CsvOptions


class CsvSourceConfig(CsvOptions):
    suffixes = (".csv", ".tsv", ".psv", ".txt")

    def parts(self, file: StoredFile) -> Sequence[Part]:
        return self.parts_by_file([file])[0]

    def parts_by_file(self, files: Sequence[StoredFile]) -> Sequence[Sequence[Part]]:
        from faucet_dagster.connectors.systems.csv.small_files import PartBuilder

        builder = PartBuilder(self)
        return [[builder.build(text) for text in self._texts(file)] for file in files]

    def _texts(self, file: StoredFile) -> Iterator[Text]:
        return (Text(content, self.encoding, may_be_legacy=True) for content in contents(file, self.suffixes))


CONFIG = CsvSourceConfig
