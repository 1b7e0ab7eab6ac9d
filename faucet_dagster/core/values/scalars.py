"""Reads text as a type with nothing nested in it. What does not fit is null."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.types import INSTANTS, NUMBERS, kind
from faucet_dagster.core.values.arrays import fill, lengths, matches, only, spread, trimmed
from faucet_dagster.core.values.form import Form
from faucet_dagster.core.values.moments import read_temporal
from faucet_dagster.core.values.number_forms import DECIMAL_COMMA, WHOLE, declared_numerals, numerals
from faucet_dagster.core.values.numbers import as_number, bare_cast, surely_fitting
from faucet_dagster.core.values.rare_types import read_rare
from faucet_dagster.core.values.shapes import all_shaped_like

TEMPORALS = INSTANTS | {"time"}

_BOOLEANS = {"true": True, "false": False}
_DECLARED_BOOLEANS = {
    word: meaning
    for meaning, words in (
        (True, "true t yes y on 1 1.0 wahr ja vrai oui verdadero sí si vero waar verdadeiro sim"),
        (False, "false f no n off 0 0.0 falsch nein faux non falso onwaar nee não"),
    )
    for word in words.split()
}


def read_scalars(texts: pa.StringArray, target: pa.DataType, form: Form, *, declared: bool) -> pa.Array:
    name = kind(target)
    if name in NUMBERS:
        return _numbers(texts, target, form, declared)
    if name in TEMPORALS:
        return read_temporal(texts, target, form if form.is_date_form else Form(), declared=declared)
    if name == "boolean":
        return _booleans(texts, _DECLARED_BOOLEANS if declared else _BOOLEANS)
    if name == "binary":
        return as_binary(_from_base64(texts), target)
    if name == "string":
        return texts if target == texts.type else texts.cast(target)
    return read_rare(texts, target)


def as_binary(values: pa.BinaryArray, target: pa.DataType) -> pa.Array:
    if pa.types.is_fixed_size_binary(target):
        values = only(values, pa.array(lengths(values) == target.byte_width))
    return values.cast(target)


def _booleans(texts: pa.StringArray, words: Mapping[str, bool]) -> pa.BooleanArray:
    is_true = pc.equal(texts, "true")
    if is_true.true_count + pc.equal(texts, "false").true_count + texts.null_count == len(texts):
        return is_true
    encoded = texts.dictionary_encode()
    found = pc.index_in(pc.utf8_lower(trimmed(encoded.dictionary)), pa.array(list(words), pa.string()))
    return pa.array(list(words.values()), pa.bool_()).take(found).take(encoded.indices)


def _numbers(texts: pa.StringArray, target: pa.DataType, form: Form, declared: bool) -> pa.Array:
    """Arrow's cast reads the whole array if it safely can, else the usual values, and only the rest cost more."""

    def thoroughly(rest: pa.StringArray) -> pa.Array:
        found = declared_numerals(rest, form) if declared else numerals(rest, form, declared=False)
        return as_number(found, target, declared=declared)

    if form == WHOLE or not (pa.types.is_int64(target) or (pa.types.is_decimal128(target) and target.scale >= 0)):
        return thoroughly(texts)
    if declared and form != DECIMAL_COMMA and (values := bare_cast(texts, target)) is not None:
        return values
    pattern = surely_fitting(target, "," if form == DECIMAL_COMMA else ".")
    if form != DECIMAL_COMMA and all_shaped_like(texts, pattern):
        return texts.cast(target)
    rows = matches(texts, pattern)
    usual = pc.replace_substring(texts.filter(rows), ",", ".") if form == DECIMAL_COMMA else texts.filter(rows)
    return fill(spread(usual.cast(target), rows), texts, thoroughly)


def _from_base64(texts: pa.StringArray) -> pa.BinaryArray:
    import polars as pl

    return pl.Series(texts).str.decode("base64", strict=False).to_arrow().cast(pa.binary())
