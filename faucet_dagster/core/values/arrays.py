"""The few array operations that Arrow lacks. All of them respect a slice's offset."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from faucet_dagster.core.deferred import np, pa, pc
from faucet_dagster.core.types import kind

if TYPE_CHECKING:
    from numpy.typing import NDArray

FIXED_SPACES = "\u00a0\u2009\u202f"
"""The no-break and thin spaces that programs put into numbers and times."""


def no_rows(schema: pa.Schema) -> pa.RecordBatch:
    """`from_pylist([])` fails for an extension type that is nested in a struct or a map."""
    return pa.RecordBatch.from_arrays([pa.nulls(0, column.type) for column in schema], schema=schema)


def flags(mask: pa.BooleanArray) -> NDArray[np.bool_]:
    """A mask for numpy, with null as false."""
    return np.asarray(_null_as_false(mask).to_numpy(zero_copy_only=False))


def matches(texts: pa.StringArray, pattern: str) -> pa.BooleanArray:
    """Which texts match the pattern from end to end. Null does not."""
    return _null_as_false(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def _null_as_false(mask: pa.BooleanArray) -> pa.BooleanArray:
    return mask.fill_null(False) if mask.null_count else mask


def only(values: pa.Array, keep: pa.BooleanArray) -> pa.Array:
    """The values, with null wherever `keep` is not true."""
    if keep.true_count == len(values):
        return values
    return values.take(pa.array(np.arange(len(values)), mask=~flags(keep)))


def spread(values: pa.Array, rows: pa.BooleanArray) -> pa.Array:
    """Undoes `filter(rows)`, with null in the other rows."""
    if len(values) == len(rows):
        return values
    chosen = flags(rows)
    return values.take(pa.array(np.cumsum(chosen) - 1, mask=~chosen))


def amend(values: pa.Array, rows: pa.BooleanArray, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """The values, with `change` applied to the chosen rows alone."""
    if not rows.true_count:
        return values
    if rows.true_count == len(values) - values.null_count and not pc.and_(rows, values.is_null()).true_count:
        return spread(change(values.drop_null()), rows) if values.null_count else change(values)
    rows = rows.fill_null(False)
    return pc.if_else(rows, spread(change(values.filter(rows)), rows), values)


def fill(values: pa.Array, texts: pa.StringArray, read: Callable[[pa.StringArray], pa.Array]) -> pa.Array:
    """The values, with a second try by `read` at each text that gave none."""
    if values.null_count == texts.null_count:
        return values
    rows = pc.and_(values.is_null(), texts.is_valid())
    return pc.coalesce(values, spread(read(texts.filter(rows)), rows))


def places_of(names: Sequence[str], keys: pa.StringArray) -> list[NDArray[np.intp]]:
    """For each name, where it stands among the keys."""
    codes = pc.index_in(keys, pa.array(names, pa.string())).fill_null(len(names)).to_numpy()
    return places_by_code(codes, len(names))


def places_by_code(codes: NDArray[Any], count: int) -> list[NDArray[np.intp]]:
    """For each number below `count`, where it stands among the codes, of which none is above `count`."""
    order = np.argsort(codes.astype(np.min_scalar_type(count)), kind="stable")  # Small numbers sort in one pass.
    return np.split(order, np.cumsum(np.bincount(codes, minlength=count)))[:count]


def trimmed(texts: pa.StringArray) -> pa.StringArray:
    return pc.utf8_trim(texts, " \t\r\n" + FIXED_SPACES)


def lengths(texts: pa.StringArray) -> NDArray[np.int64]:
    """Each text's bytes; 0 for null."""
    sizes = pc.binary_length(texts)
    return np.asarray((sizes.fill_null(0) if sizes.null_count else sizes).to_numpy(), np.int64)


def concat(*pieces: pa.StringArray | str) -> pa.StringArray:
    """The pieces of each row, end to end: null if any is."""
    return pc.binary_join_element_wise(*pieces, "")


def bounds_of(texts: pa.StringArray) -> NDArray[np.int32]:
    """Where each text starts in its buffer, and then where the last one ends."""
    if not len(texts):
        return np.zeros(1, np.int32)
    return np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, texts.offset * 4)


def text_bytes(texts: pa.StringArray) -> NDArray[np.uint8]:
    """All of the texts' bytes, uncopied. Arrow may keep bytes under a null, and those are among them."""
    bounds = bounds_of(texts)
    return np.frombuffer(texts.buffers()[2] or b"", np.uint8)[bounds[0] : bounds[-1]]


def edge_bytes(texts: pa.StringArray, *, last: bool = False) -> NDArray[np.uint8]:
    """Each text's first or last byte, and any for an empty one. Many times quicker than Arrow's simplest search."""
    data, bounds = texts.buffers()[2], bounds_of(texts)
    if data is None or not data.size:
        return np.zeros(len(texts), np.uint8)
    return np.frombuffer(data, np.uint8).take(bounds[1:] - 1 if last else bounds[:-1], mode="clip")


def between(text: pa.Buffer, starts: NDArray[np.intp], ends: NDArray[np.intp]) -> pa.StringArray:
    """Those pieces of a text. They are in order, and do not overlap."""
    bounds = np.zeros(2 * len(starts) + 1, np.int32)
    bounds[1::2], bounds[2::2] = starts, ends
    with_gaps = pa.StringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), text)
    return pc.take(with_gaps, np.arange(1, len(bounds), 2, dtype=np.int32), boundscheck=False)


def with_bytes(texts: pa.StringArray, data: NDArray[np.uint8]) -> pa.StringArray:
    """Texts of the same lengths, with other bytes in the place of their `text_bytes`."""
    bounds, validity = bounds_of(texts), texts.buffers()[0]
    if texts.offset and validity is not None:
        validity = pa.py_buffer(np.packbits(flags(texts.is_valid()), bitorder="little"))
    return pa.StringArray.from_buffers(len(texts), pa.py_buffer(bounds - bounds[0]), pa.py_buffer(data), validity)


def offsets_of(counts: NDArray[Any], present: pa.BooleanArray) -> pa.Int32Array:
    """The offsets of lists with those lengths, in the form that makes a row null where it is not `present`."""
    ends = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    return pa.array(ends, mask=np.append(~flags(present), False))


def unnest(lists: pa.Array) -> tuple[pa.Array, NDArray[np.int64]]:
    """The elements of any kind of list, or the entries of a map, and how many each row has."""
    if kind(lists.type) == "map":
        lists = lists.view(pa.list_(lists.type.field(0)))
    # Arrow cannot flatten lists that are all null, if they would hold JSON.
    elements = lists.flatten() if lists.null_count < len(lists) else lists.values[:0]
    return elements, pc.list_value_length(lists).fill_null(0).to_numpy().astype(np.int64)


def rows_holding(marked: NDArray[np.bool_], counts: NDArray[np.int64]) -> NDArray[np.bool_]:
    """The rows that hold a marked element, given how many elements each has, as by `unnest`."""
    rows = np.repeat(np.arange(len(counts)), counts)[marked]
    return np.bincount(rows, minlength=len(counts)) > 0


def unwrapped(values: pa.Array) -> pa.Array:
    """The same values without an encoding (dictionary, runs, views), and with text as plain strings."""
    types = pa.types
    if types.is_dictionary(values.type):
        return unwrapped(values.dictionary).take(values.indices)
    if types.is_run_end_encoded(values.type):
        return unwrapped(pc.run_end_decode(values))
    if types.is_list_view(values.type) or types.is_large_list_view(values.type):
        elements, counts = unnest(values)
        return pa.ListArray.from_arrays(offsets_of(counts, values.is_valid()), elements)
    if kind(values.type) == "string":
        return values if values.type == pa.string() else values.cast(pa.string())
    return values.cast(pa.binary()) if kind(values.type) == "binary" else values
