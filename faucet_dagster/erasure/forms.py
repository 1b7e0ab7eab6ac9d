"""The forms that an identifier takes in a project: as people spell it, and as its pipelines hash and tokenize it."""

import re
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.digest import hex_digests
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.values.arrays import concat, flags, matches, only
from faucet_dagster.guardrails.masking.actions import TOKEN_DIGITS, fingerprint
from faucet_dagster.guardrails.masking.config import Action
from faucet_dagster.guardrails.suppress.cells import Rows
from faucet_dagster.guardrails.suppress.people import digests_of, plain
from faucet_dagster.project.blocks.erasure import ErasureConfig
from faucet_dagster.project.pipeline import Pipeline

PLACEHOLDERS = ("", "-", "?", "0", "-1", "n/a", "na", "nan", "none", "null", "unknown", "anonymous", "guest")
_HASH = "[0-9a-f]{64}"


class Forms:
    """Spells, hashes and tokenizes identifiers as those pipelines would. Making one resolves their masking keys."""

    def __init__(self, key: str, config: ErasureConfig, pipelines: Iterable[Pipeline]) -> None:
        self.key = key
        self._exact = config.case_sensitive
        hashing = [each for each in pipelines if each.config.masking and each.config.masking.uses_key]
        self._keys = list(dict.fromkeys(map(_masking_key, hashing)))
        if key in self._keys:
            raise ConfigError("the erasure key is also a masking key, so others could test guesses. Give it its own.")
        rules = (rule for each in hashing if each.config.masking for rule in each.config.masking.rules)
        self._prefixes = sorted({rule.prefix for rule in rules if rule.action is Action.TOKENIZE})
        self._depth = min(len(hashing), 2)  # One pipeline may mask what another has masked.
        placeholders = self._all(_spellings([*PLACEHOLDERS, *config.placeholders, "***"], exact=False))
        self._placeholders = plain(placeholders)

    @property
    def fingerprints(self) -> tuple[str, ...]:
        return tuple(sorted(map(fingerprint, self._keys)))

    def digests(self, kind: str, texts: Sequence[str]) -> set[str]:
        exact = kind in self._exact
        return set(digests_of(self.key, kind, self._all(_spellings(texts, exact=exact)), exact=exact))

    def of(self, texts: pa.StringArray) -> Iterator[pa.StringArray]:
        """What one step of masking makes of each, and the other tokens that go with a hash or a token."""
        for key in self._keys:
            hashes = hex_digests(texts, key)
            yield from (hashes, *self._tokens(hashes))
        if self._prefixes:
            yield from self._tokens(only(texts, matches(texts, _HASH)))
        for prefix in self._prefixes if len(self._prefixes) > 1 else ():
            tokens = only(texts, matches(texts, f"{re.escape(prefix)}[0-9a-f]{{{TOKEN_DIGITS}}}"))
            yield from self._tokens(pc.utf8_slice_codeunits(tokens, len(prefix)))

    def name_nobody(self, texts: pa.StringArray) -> Rows:
        """Which values identify nobody: null, a placeholder in any form, or what was redacted in whole or in part."""
        is_empty = pc.or_kleene(texts.is_null(), pc.starts_with(texts, "*"))
        return flags(pc.or_kleene(is_empty, pc.is_in(plain(texts), self._placeholders)))

    def _tokens(self, hashes: pa.StringArray) -> Iterator[pa.StringArray]:
        return (concat(prefix, pc.utf8_slice_codeunits(hashes, 0, TOKEN_DIGITS)) for prefix in self._prefixes)

    def _all(self, texts: pa.StringArray) -> pa.StringArray:
        for _ in range(self._depth):
            texts = pc.unique(pa.concat_arrays([texts, *self.of(texts)])).drop_null()
        return texts


def _spellings(texts: Sequence[str], *, exact: bool) -> pa.StringArray:
    """A hash is of the very text that came, so the usual ways to write it are tried."""
    found = {*texts, *(re.sub(r"^(-?[0-9]+)\.0+$", r"\1", text.strip()) for text in texts)}
    cases = () if exact else (str.lower, str.upper, str.capitalize)
    found |= {case(text.strip()) for text in texts for case in cases if not re.search("[0-9a-f]{16}$", text)}
    return pa.array(sorted(found), pa.string())


def _masking_key(pipeline: Pipeline) -> str | None:
    masking = pipeline.resolved(pipeline.secrets(), needed=("masking",)).masking
    return masking.key.get_secret_value() if masking and masking.key else None
