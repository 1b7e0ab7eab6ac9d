"""Groups texts by shape, such as `11.11`. A column has few, so Python can decide a thing once for each."""

import re
from collections import Counter
from collections.abc import Callable, Hashable
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.core.values.arrays import bounds_of, text_bytes, with_bytes

Answer = TypeVar("Answer", bound=Hashable)

FEW_SHAPES = 500


def digits_as_ones(texts: pa.StringArray) -> pa.StringArray:
    """`05.03.2024` gives `11.11.1111`."""
    return with_bytes(texts, _ones(text_bytes(texts)))


def by_shape(texts: pa.StringArray, judge: Callable[[str], Answer | None]) -> tuple[Counter[Answer], pa.StringArray]:
    """How many texts have each answer, and those that have none. Nulls are in neither.

    A shape has a 1 for each digit but a leading zero: `-0.25` gives `-0.11`. Where there are many, none is judged.
    """
    shapes = _shapes(texts)
    distinct, counts = shapes.value_counts().flatten()
    answers: Counter[Answer] = Counter()
    if len(distinct) > FEW_SHAPES:
        return answers, texts.drop_null()
    others = []
    for shape, count in zip(distinct.to_pylist(), counts.to_numpy().tolist(), strict=True):
        if shape is None:
            continue
        if (answer := judge(shape)) is None:
            others.append(shape)
        else:
            answers[answer] += count
    return answers, texts.filter(pc.is_in(shapes, pa.array(others, pa.string()))) if others else texts[:0]


def all_shaped_like(texts: pa.StringArray, pattern: str) -> bool:
    """Whether every text matches a pattern that tells no digit from another, but for a leading zero."""
    shapes = _shapes(texts).unique()
    return len(shapes) <= FEW_SHAPES and all(re.fullmatch(pattern, shape) for shape in shapes.drop_null().to_pylist())


def _shapes(texts: pa.StringArray) -> pa.StringArray:
    data, bounds = text_bytes(texts), bounds_of(texts)
    shapes = _ones(data)
    starts = bounds[: np.searchsorted(bounds, bounds[-1])].astype(np.intp) - bounds[0]
    first = data.take(starts)
    after_signs = starts[first == ord("-")] + 1
    shapes[starts[first == ord("0")]] = ord("0")
    if len(after_signs := after_signs[after_signs < len(data)]):
        shapes[after_signs[data.take(after_signs) == ord("0")]] = ord("0")
    return with_bytes(texts, shapes)


def _ones(data: NDArray[np.uint8]) -> NDArray[np.uint8]:
    is_digit = (data - np.uint8(ord("0")) < 10).view(np.uint8)
    return data - is_digit * (data - np.uint8(ord("1")))
