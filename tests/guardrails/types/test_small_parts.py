import random

import pyarrow as pa
import pytest

from faucet_dagster.core.batch import Batch, CameAs, Hints
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import DeclaredType
from faucet_dagster.core.values.form import Form
from faucet_dagster.core.values.number_forms import DECIMAL_COMMA
from faucet_dagster.core.values.profile import Profile
from faucet_dagster.guardrails.types.small_parts import in_groups

NUMBERS = [["1", "20", "2024"], ["1.5", "0.25", "7"], ["1.234"], ["1,234"], ["1,5", "3"], ["1,234.5"], ["1e3"], ["007"]]
DATES = [["2024-03-05"], ["2024-03-05T10:00:00Z"], ["03/04/2024"], ["25/03/2024"], ["03/25/2024"], ["0024-03-05"]]
OTHERS = [[None], ["true", "no"], ["word"], ["10.1.1.1"], ["20240305"], ["10:30"], [" 5"], ["9" * 30]]
HINTS = [Hints(delimiter=",")] * 4 + [Hints(delimiter=";"), Hints(decimal=","), Hints(decimal=".")]
HINTS += [Hints(date_format="%d/%m/%Y"), Hints(infer_types=False)]
KNOWN = {
    "numbers": [
        *({"declared": DeclaredType.parse(name)} for name in ("integer", "number", "decimal(9,2)")),
        *({"accepted": pa.int64()}, {"accepted": pa.float64()}, {"accepted": pa.float64(), "kept": DECIMAL_COMMA}),
    ],
    "dates": [
        *({"declared": DeclaredType.parse(name)} for name in ("date", "timestamptz")),
        *({"accepted": pa.date32()}, {"accepted": pa.date32(), "kept": Form("%d/%m/%Y")}, {"accepted": pa.bool_()}),
    ],
}


def resolved(profile, parts):
    try:
        resolution = profile.resolve(widen=True)
    except RunError as error:
        return error.message
    return resolution.type, resolution.needed, resolution.kept, [*map(resolution.form_of, parts)]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 4))])
def test_parts_that_are_surveyed_at_once_get_the_types_and_forms_that_they_get_one_by_one(seed):
    chance = random.Random(seed)
    for _ in range(60):
        topic, pools = chance.choice([("numbers", NUMBERS), ("dates", DATES)])
        known, hints = chance.choice([{}, {}, *KNOWN[topic]]), chance.choice(HINTS)
        at_once, one_by_one = Profile(CameAs.TEXT, **known), Profile(CameAs.TEXT, **known)
        filled = []
        for group in range(3):
            usual = chance.choice(pools[:2] * 3 + pools)
            own = [chance.choice([usual] * 8 + [chance.choice(pools + OTHERS)]) for _ in range(chance.randint(1, 4))]
            parts = {f"{group}-{at}": chance.choices(pool, k=chance.randint(0, 3)) for at, pool in enumerate(own)}
            filled += [part for part, values in parts.items() if any(values)]
            joined = pa.array([value for values in parts.values() for value in values], pa.string())
            at_once.observe_parts(joined, [(part, len(values)) for part, values in parts.items()], hints)
            for part, values in parts.items():
                one_by_one.observe(pa.array(values, pa.string()), part, hints)
        assert resolved(at_once, filled) == resolved(one_by_one, filled)


def test_only_whole_parts_with_the_same_columns_and_hints_are_surveyed_at_once():
    def batch(part, column="x", delimiter=","):
        return Batch(
            pa.record_batch({column: ["1"]}), part=part, more_parts=part != "z", hints=Hints(delimiter=delimiter)
        )

    batches = [
        *map(batch, "abcddef"),
        batch("g", "y"),
        batch("h", "y", ";"),
        batch("i", "y", ";"),
        batch("z", "y", ";"),
    ]
    groups = ["".join(each.part for each in group) for group in in_groups(batches)]
    assert groups == ["a", "bc", "d", "d", "ef", "g", "hi", "z"]
