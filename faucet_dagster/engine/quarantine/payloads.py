"""Turns the JSON of payloads into typed values again."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.batch import CameAs, Hints
from faucet_dagster.core.names import FieldPath, fold
from faucet_dagster.core.types import kind
from faucet_dagster.core.values.arrays import only
from faucet_dagster.core.values.convert import Converted, convert, with_other_keys
from faucet_dagster.core.values.form import Form
from faucet_dagster.core.values.json_text import members, unquote
from faucet_dagster.core.values.profile import Profile
from faucet_dagster.core.values.spell import to_json
from faucet_dagster.engine.quarantine.treatment import Treatment, read_treatment


def by_treatment(envelopes: pa.RecordBatch) -> Iterator[tuple[Treatment, pa.BooleanArray]]:
    texts = envelopes["masked"].storage
    return ((read_treatment(text), pc.equal(texts, text)) for text in texts.unique().to_pylist())


def fields_of(objects: pa.StringArray) -> dict[str, pa.StringArray]:
    """By folded name."""
    fields: dict[str, pa.StringArray] = {}
    for name, texts in members(objects).items():
        fields[fold(name)] = pc.coalesce(fields[fold(name)], texts) if fold(name) in fields else texts
    return fields


def at_place(objects: pa.StringArray, place: FieldPath) -> pa.StringArray:
    for step in place:
        objects = fields_of(objects).get(fold(step), pa.nulls(len(objects), pa.string()))
    return objects


def restored(texts: pa.StringArray, to: pa.DataType, came_as: CameAs, form: Form, *, declared: bool) -> Converted:
    """A value that had a type stands in our own spelling. One that missed it stands as it came, and is read so."""
    if kind(to) == "json":
        return convert(texts, CameAs.JSON, to, declared=True)
    own = convert(texts, CameAs.JSON, to, declared=True).values
    readings = [only(own, pc.equal(to_json(own), texts).fill_null(False))]
    if readings[0].null_count > texts.null_count:
        readings.append(_whole(convert(texts, CameAs.JSON, to, form, declared=declared or kind(to) == "string")))
        if came_as is CameAs.TEXT:
            readings.append(_whole(convert(unquote(texts), CameAs.TEXT, to, form, declared=declared)))
    values = _first_of(readings)
    result = Converted(values).also_missed(pc.and_(texts.is_valid(), values.is_null()))
    return result.also_missed(with_other_keys(texts, to))


def widened(texts: pa.StringArray, to: pa.DataType, came_as: CameAs, form: Form) -> pa.DataType:
    """The type, made as wide as those of the values need that a wider one can hold."""
    for spelt_as in dict.fromkeys([CameAs.JSON, CameAs.TEXT if came_as is CameAs.TEXT else CameAs.JSON]):
        misfit = restored(texts, to, came_as, form, declared=False).misfit
        if misfit is None or not misfit.true_count:
            break
        texts, profile = texts.filter(misfit), Profile(spelt_as, accepted=to, kept=form)
        profile.observe(unquote(texts) if spelt_as is CameAs.TEXT else texts, "", Hints())
        to = profile.resolve(widen=True).type
    return to


def _whole(result: Converted) -> pa.Array:
    return result.values if result.misfit is None else only(result.values, pc.invert(result.misfit))


def _first_of(readings: list[pa.Array]) -> pa.Array:
    """As `coalesce`, which lacks a kernel for some types."""
    length = len(readings[0])
    places = [only(pa.arange(n * length, (n + 1) * length), each.is_valid()) for n, each in enumerate(readings)]
    return pa.concat_arrays(readings).take(pc.coalesce(*places))
