"""Masks the values of one column, at any depth."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.page import Column
from faucet_dagster.core.types import JSON, NESTED, hides_text, kind
from faucet_dagster.core.values.arrays import bounds_of, flags, offsets_of, unnest
from faucet_dagster.core.values.json_text import unquote
from faucet_dagster.core.values.spell import bare, to_json, to_text
from faucet_dagster.guardrails.masking.actions import REDACTED, apply_mask
from faucet_dagster.guardrails.masking.config import REDACT, Mask
from faucet_dagster.guardrails.masking.detectors import KINDS, Findings, candidates, find
from faucet_dagster.guardrails.masking.joined_texts import joined
from faucet_dagster.guardrails.masking.json_places import JsonPlaces
from faucet_dagster.guardrails.masking.pieces import detector_field, pieces, spliced
from faucet_dagster.guardrails.masking.renamed_keys import may_hide_masked_key
from faucet_dagster.guardrails.masking.scope import Scope


class ValueMasker:
    """Applies a `Scope` to values. `replaced` counts those that were masked, by field and mask."""

    def __init__(self, key: str | None) -> None:
        self._key = key
        self.replaced: Counter[tuple[str, Mask]] = Counter()

    def column(self, column: Column, scope: Scope) -> Column:
        if scope.is_idle:
            return column
        column_kind = kind(column.values.type)
        if scope.mask and column_kind != "list":
            texts = self._whole(column.text(), scope.field, scope.mask)
            return Column(texts, texts, CameAs.TEXT, misfit=column.misfit)
        values = self.values(column.values, scope)
        # A number or a date keeps the text that it came as, for the checks on text. No detector looks at it.
        keeps_text = values is column.values and column_kind not in (*NESTED, "string", "json") and not scope.names_keys
        if column.came is None or column.misfit is None:
            return replace(column, values=values, came=column.came if keeps_text else None)
        misfits = column.came.filter(column.misfit.failed)
        is_json = column.came_as is CameAs.JSON
        masked = self._misfit_json(misfits, column.values.type, scope) if is_json else self._misfit_text(misfits, scope)
        rest = column.came if keeps_text else to_json(values) if is_json else to_text(values)
        return replace(column, values=values, came=pc.replace_with_mask(rest, column.misfit.failed, masked))

    def values(self, values: pa.Array, scope: Scope) -> pa.Array:
        if scope.is_idle:
            return values
        match kind(values.type):
            case "list":
                return self._list(values, scope)
            case _ if scope.mask:
                return self._whole(to_text(values), scope.field, scope.mask)
            case "struct":
                return self._struct(values, scope)
            case "map":
                return self._map(values, scope)
            case "json":
                return pa.ExtensionArray.from_storage(JSON, self._json(values.storage.cast(pa.string()), scope))
            case "null":
                return values
            case _ if scope.names_keys:
                return self._whole(to_text(values), scope.field, REDACT)
            case "string" if scope.detectors:
                return self._text(values.cast(pa.string()), scope)
            case _ if pa.types.is_union(values.type) and hides_text(values.type):
                return self.values(_as_json(values), scope)
            case _ if hides_text(values.type):
                return self._unknown_keys(bare(values), scope)
        return values

    def _whole(self, texts: pa.StringArray, field: str, mask: Mask) -> pa.StringArray:
        self.replaced[field, mask] += len(texts) - texts.null_count
        return apply_mask(mask, texts, self._key)

    def _list(self, lists: pa.Array, scope: Scope) -> pa.Array:
        elements, counts = unnest(lists)
        masked = self.values(elements, scope)
        if masked is elements:
            return lists
        return pa.ListArray.from_arrays(offsets_of(counts, lists.is_valid()), masked)

    def _struct(self, structs: pa.StructArray, scope: Scope) -> pa.Array:
        names, members = [field.name for field in structs.type], structs.flatten()
        scopes = (scope.member(name, in_schema=True) for name in names)
        masked = list(map(self.values, members, scopes))
        if all(after is before for after, before in zip(masked, members, strict=True)):
            return structs
        return pa.StructArray.from_arrays(masked, names, mask=structs.is_null())

    def _map(self, maps: pa.MapArray, scope: Scope) -> pa.Array:
        """Where a rule may pick some of its keys, their values turn to text and the others do not: that is `json`."""
        if scope.names_keys or (scope.patterns and kind(maps.type.key_type) == "string"):
            return self.values(_as_json(maps), scope)
        entries, counts = unnest(maps)
        keys, items = entries.flatten()
        unnamed = replace(scope, masks={})
        masked_keys, masked_items = self.values(keys, unnamed), self._unknown_keys(items, unnamed)
        if masked_keys is keys and masked_items is items:
            return maps
        return pa.MapArray.from_arrays(offsets_of(counts, maps.is_valid()), masked_keys, masked_items)

    def _unknown_keys(self, values: pa.Array, scope: Scope) -> pa.Array:
        """The schema lists nothing inside a map or a type that `hides_text`, so no pattern has been tried there."""
        return self.values(_as_json(values) if scope.patterns and kind(values.type) in NESTED else values, scope)

    def _misfit_json(self, texts: pa.StringArray, arrow_type: pa.DataType, scope: Scope) -> pa.StringArray:
        masked = self._json(texts, scope)
        if not scope.names_keys:
            return masked
        return pc.if_else(may_hide_masked_key(texts, arrow_type, scope), f'"{REDACTED}"', masked)

    def _misfit_text(self, texts: pa.StringArray, scope: Scope) -> pa.StringArray:
        """Text that did not parse may hold any key that a rule names."""
        if scope.mask or scope.names_keys:
            return self._whole(texts, scope.field, scope.mask or REDACT)
        if scope.patterns:
            texts = pc.if_else(pc.match_substring(texts, "{"), REDACTED, texts)
        return self._text(texts, scope) if scope.detectors else texts

    def _text(self, texts: pa.StringArray, scope: Scope) -> pa.StringArray:
        return self._replace(texts, find(texts, scope.detectors), scope)

    def _replace(self, texts: pa.StringArray, found: Findings, scope: Scope) -> pa.StringArray:
        changes = []
        for number in np.flatnonzero(np.bincount(found.kinds)):
            detector, places = KINDS[number], found.places.at(found.kinds == number)
            mask = scope.detectors[detector] if detector else REDACT
            changes.append((places, self._whole(pieces(texts, places), detector_field(detector), mask)))
        return spliced(texts, changes)

    def _json(self, texts: pa.StringArray, scope: Scope) -> pa.StringArray:
        """A text with no secret stays as it came, to the last space."""
        visit = texts.is_valid()
        if not (scope.mask or scope.names_keys or scope.patterns):
            has_escape = pc.fill_null(pc.match_substring(texts, "\\"), False)
            visit = pc.or_(candidates(texts, scope.detectors), has_escape)
        if not visit.true_count:
            return texts
        json = JsonPlaces(texts.filter(visit), scope)
        changes = [
            (places, to_json(self._whole(unquote(pieces(json.texts, places)), own.field, own.mask or REDACT)))
            for own, places in json.secrets()
        ]
        for own, places in json.strings():
            contents = unquote(pieces(json.texts, places))
            found = find(contents, own.detectors)
            rows = np.flatnonzero(np.bincount(found.rows))
            changes.append((places.at(rows), to_json(self._replace(contents, found, own).take(rows))))
        starts = joined([places for places, _ in changes]).starts
        if not len(starts):
            return texts
        changed = np.flatnonzero(np.bincount(np.searchsorted(bounds_of(json.texts), starts, "right") - 1))
        has_secret = np.zeros(len(texts), bool)
        has_secret[np.flatnonzero(flags(visit))[changed]] = True
        less_commas = pc.binary_slice(spliced(json.texts, changes).take(changed).view(pa.binary()), 0, -1)
        return pc.replace_with_mask(texts, pa.array(has_secret), less_commas.view(pa.string()))


def _as_json(values: pa.Array) -> pa.Array:
    return pa.ExtensionArray.from_storage(JSON, to_json(values))
