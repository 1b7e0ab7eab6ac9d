from itertools import count
from random import Random

import numpy as np
import pyarrow as pa
import pytest

from faucet_dagster.guardrails.quality import seen


def alike_in_their_first_half(texts, key, size):
    return np.array([(int(text) % 7, int(text)) for text in texts.to_pylist()], np.uint64).reshape(-1).view("S16")


@pytest.mark.parametrize("digests", [seen.short_digests, alike_in_their_first_half])
def test_it_marks_what_a_set_would_in_memory_and_on_disk(tmp_path, monkeypatch, digests):
    monkeypatch.setattr(seen, "MAX_IN_MEMORY", 50)
    monkeypatch.setattr(seen, "short_digests", digests)
    random, numbers, known = Random(0), count(), set()
    values = seen.SeenValues(lambda: tmp_path / str(next(numbers)))
    for _ in range(60):
        page = [random.choice([None, *range(400)]) for _ in range(random.choice([0, 1, 30]))]
        expected = []
        for value in page:
            expected.append(value in known)
            known |= {value} - {None}
        assert values.repeats(pa.array(page, pa.int64())).to_pylist() == expected
    assert values.count == len(known)
    assert len(list(tmp_path.iterdir())) > 1


def test_negative_zero_repeats_zero(tmp_path):
    values = seen.SeenValues(lambda: tmp_path / "spill")
    assert values.repeats(pa.array([0.0, None, -0.0, 0.5], pa.float32())).to_pylist() == [False, False, True, False]
