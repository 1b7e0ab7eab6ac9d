"""Values as MySQL literals, for a session with NO_BACKSLASH_ESCAPES."""

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.connectors.tables.names import ticked
from faucet_dagster.connectors.tables.plan import Cleared
from faucet_dagster.connectors.tables.texts import as_hex
from faucet_dagster.core.types import kind
from faucet_dagster.core.values.arrays import amend, concat
from faucet_dagster.core.values.spell import to_text


def literals(values: pa.Array) -> pa.StringArray:
    return _spelt(values).fill_null("NULL")


def in_slice(cleared: Cleared) -> str:
    """A user's text may have a collation that ignores case, accents or a last space."""
    extent, value = cleared.extent, ticked(cleared.column.name)
    if extent.kind == "string" and not cleared.column.is_ours:
        value = f"CAST(CONVERT({value} USING utf8mb4) AS BINARY)"
    return extent.sql(
        value, lambda point: str(point) if isinstance(point, int) else literals(pa.array([point]))[0].as_py()
    )


def _spelt(values: pa.Array) -> pa.StringArray:
    match kind(values.type):
        case "integer" | "decimal" | "boolean":
            return to_text(values)
        case "float":  # With no exponent it would be read as a decimal.
            texts = values.cast(pa.float64()).cast(pa.string())
            return amend(texts, pc.invert(pc.match_substring(texts, "e")), lambda plain: concat(plain, "e0"))
        case "binary":
            return concat("X'", as_hex(values), "'")
        case "timestamp" | "timestamptz":
            return concat("'", values.view(pa.timestamp(values.type.unit)).cast(pa.string()), "'")
    texts = values.storage if kind(values.type) == "json" else to_text(values)
    return concat("'", pc.replace_substring(texts, "'", "''"), "'")
