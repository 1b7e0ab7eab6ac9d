import threading
from contextlib import closing, suppress

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from faucet_dagster.core import overlap
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.overlap import in_shares, map_ahead, reading_ahead, writing_behind


@pytest.fixture(autouse=True)
def cores():
    before = pa.cpu_count()
    pa.set_cpu_count(6)
    yield pa.set_cpu_count
    pa.set_cpu_count(before)


def rows(number):
    return pa.record_batch({"n": [number]})


def numbered(count, made):
    for number in range(count):
        made.append(threading.current_thread())
        yield Batch(rows(number))


def test_batches_that_are_read_ahead_come_in_order_from_another_thread():
    made = []
    with reading_ahead() as ahead:
        assert [batch.rows["n"][0].as_py() for batch in ahead(numbered(50, made))] == list(range(50))
    assert made[0] is threading.current_thread()
    assert threading.current_thread() not in made[1:]
    assert not made[-1].is_alive()


def test_a_look_at_the_first_batch_reads_no_other():
    made = []
    with reading_ahead() as ahead:
        next(ahead(numbered(50, made)))
    assert len(made) == 1


def test_a_new_pass_never_reads_while_one_that_was_left_still_does():
    events, is_reading, new_pass_has_read = [], threading.Event(), threading.Event()

    def left():
        yield from numbered(2, [])
        is_reading.set()
        new_pass_has_read.wait(0.05)
        events.append("left")
        yield Batch(rows(2))
        events.append("left, and read on")

    def new():
        events.append("new")
        new_pass_has_read.set()
        yield Batch(rows(0))

    with reading_ahead() as ahead:
        with closing(ahead(left())) as batches:
            next(batches), next(batches)
            is_reading.wait()
        next(ahead(new()))
    assert events == ["left", "new"]


def test_reading_keeps_only_a_bounded_lead(monkeypatch):
    monkeypatch.setattr(overlap, "READ_AHEAD_BYTES", 30)
    made = []
    with reading_ahead() as ahead:
        for taken, _ in enumerate(ahead(numbered(50, made)), 1):
            assert len(made) <= taken + 3


def test_an_error_in_reading_comes_after_the_batches_before_it():
    def breaking():
        yield from numbered(3, [])
        raise OSError("cut off")

    taken = []
    with pytest.raises(OSError, match="cut off"), reading_ahead() as ahead:
        taken.extend(ahead(breaking()))
    assert len(taken) == 3


@pytest.mark.parametrize(("count", "converts_here"), [(1, True), (2, False)])
def test_items_are_taken_here_and_converted_beside_if_there_is_a_core(cores, count, converts_here):
    cores(count)
    here = threading.get_ident()
    items = ((n, threading.get_ident() == here) for n in range(3))
    results = map_ahead(lambda item: (*item, threading.get_ident() == here), items)
    assert list(results) == [(n, True, converts_here) for n in range(3)]


def test_an_error_in_converting_comes_in_its_place():
    results = map_ahead(lambda n: 6 // n, [2, 0, 3])
    assert next(results) == 3
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_rows_that_are_written_behind_all_land_in_order():
    written = []
    with writing_behind(lambda batch: written.append((batch["n"][0].as_py(), threading.current_thread()))) as write:
        for number in range(50):
            write(rows(number))
    assert [number for number, _ in written] == list(range(50))
    assert threading.current_thread() not in [thread for _, thread in written]


def test_writing_falls_only_a_bounded_way_behind(monkeypatch):
    monkeypatch.setattr(overlap, "WRITE_BEHIND_BYTES", 16)
    written = []
    with writing_behind(written.append) as write:
        for number in range(1, 50):
            write(rows(number))
            assert len(written) >= number - 3


@pytest.mark.parametrize("count", [3, 50])
def test_a_failed_write_is_raised_and_none_follows_it(count):
    written = []

    def filling(batch):
        if batch["n"][0].as_py() == 2:
            raise OSError("full")
        written.append(batch["n"][0].as_py())

    with pytest.raises(OSError, match="full"), writing_behind(filling) as write:
        for number in range(count):
            write(rows(number))
    assert written == [0, 1]


def test_a_failed_write_is_raised_at_the_end_even_if_it_was_caught_before():
    def full(batch):
        raise OSError("full")

    with pytest.raises(OSError, match="full"), writing_behind(full) as write:
        for number in range(50):
            with suppress(OSError):
                write(rows(number))


def test_with_one_core_no_thread_starts(cores):
    cores(1)
    made, writers = [], []
    with reading_ahead() as ahead, writing_behind(lambda _: writers.append(threading.current_thread())) as write:
        for batch in ahead(numbered(5, made)):
            write(batch.rows)
    assert {*made, *writers} == {threading.current_thread()}


def test_shares_of_a_column_are_joined_in_order():
    sizes = []

    def doubled(values):
        sizes.append(len(values))
        return pc.multiply(values, 2)

    assert in_shares(doubled, pa.array(range(40_001))).to_pylist() == list(range(0, 80_001, 2))
    assert sorted(sizes) == [9_998, 10_001, 10_001, 10_001]
