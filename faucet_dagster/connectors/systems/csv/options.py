"""What a user may say of how delimited text is written."""

from pydantic import field_validator

from faucet_dagster.connectors.reading.tables.table import TableConfig
from faucet_dagster.connectors.reading.text import Encoding
from faucet_dagster.core.config import refusal

# Those that are detected. Of two that fit equally well the first wins, as later ones are likelier in a cell.
DELIMITERS = "\t;|,"


class CsvOptions(TableConfig):
    delimiter: str | None = None
    """One ASCII character, or `tab`. Left out, it is detected."""
    encoding: Encoding | None = None
    """A codec's name, such as `windows-1251`. A byte-order mark outranks it."""
    keep_empty_text: bool = False
    """Reads a quoted empty cell as empty text, and not as null."""

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter in ("tab", "\\t"):
            return "\t"
        if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n\0'):
            raise refusal('a delimiter is `tab` or one ASCII character, such as ";", and no quote or line end')
        return delimiter
