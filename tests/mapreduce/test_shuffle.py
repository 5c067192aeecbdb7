import io
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from http import HTTPStatus
from itertools import batched, chain

import fsspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sherpa.dfs.client.places import Places
from sherpa.mapreduce.errors import BadJob
from sherpa.mapreduce.shuffle import buffers, ordering
from sherpa.mapreduce.shuffle.merging import merged
from sherpa.mapreduce.shuffle.runs import RunWriter, read_run

pairs = st.lists(st.tuples(st.integers(0, 20), st.integers(0, 9)))


def chunks(items, size):
    return map(list, batched(items, size, strict=False))


@given(st.lists(pairs, max_size=6), st.integers(1, 5))
def test_merging(runs, size):
    found = list(chain(*merged([chunks(sorted(run), size) for run in runs])))
    assert [key for key, _ in found] == sorted(key for key, _ in found)
    assert sorted(found) == sorted(chain(*runs))


@given(pairs, st.integers(1, 9000))
def test_combining_keeps_each_key_s_sum(given, limit_bytes):
    found = list(chain(*buffers.combined(chunks(given, 3), limit_bytes, lambda _, v: sum(v))))
    for key in range(21):
        assert sum(v for k, v in found if k == key) == sum(v for k, v in given if k == key)


@given(pairs, st.lists(st.integers(0, 20)), st.integers(1, 5))
def test_ranges_are_in_order_and_divide_no_key(given, sample, count):
    hands = ordering.by_range(ordering.boundaries_from(sample, count))(list(given))
    assert list(chain(*hands)) == sorted(given, key=lambda pair: pair[0])
    assert sum(len({key for key, _ in hand}) for hand in hands) == len(dict(given))


def test_equal_keys_go_to_one_reducer_and_others_spread():
    noon = datetime(2020, 1, 1, 12, tzinfo=UTC)
    for same in (1, 1.0, True, Decimal(1)), (noon, noon.astimezone(timezone(timedelta(hours=3)))):
        assert len({ordering.hashed(("a", key), 10**6) for key in same}) == 1
    assert len({ordering.hashed(key, 4) for key in range(0, 400, 4)}) == 4


@pytest.mark.parametrize("keys", [[1, "a"], [("a", None), ("a", 1)], [2.0, float("nan"), 1.0]])
def test_keys_without_an_order_are_refused(keys):
    with pytest.raises(BadJob, match="keys"):
        ordering.in_order([(key, None) for key in keys])


def test_a_run_that_was_changed_is_not_unpickled():
    run = RunWriter("memory:///run", file := io.BytesIO(), b"key", 100).write(
        [[("a", 1), ("b", {2})]]
    )
    fsspec.filesystem("memory").pipe_file("/run", file.getvalue())
    assert list(chain(*read_run(Places(), b"key", run))) == [("a", 1), ("b", {2})]
    with pytest.raises(OSError, match="changed"):
        list(read_run(Places(), b"another job's", run))


@pytest.mark.parametrize(
    "value",
    [
        "é",
        "\ud800",
        b"\x80",
        True,
        1,
        2**64,
        -(2**63) - 1,
        -0.0,
        float("nan"),
        None,
        (1,),
        [1],
        bytearray(1),
        HTTPStatus.OK,
    ],
    ids=ascii,
)
def test_a_value_comes_back_from_a_run_as_it_was(value):
    run = RunWriter("memory:///value", file := io.BytesIO(), b"key", 100).write([[(value, value)]])
    fsspec.filesystem("memory").pipe_file("/value", file.getvalue())
    assert repr(list(read_run(Places(), b"key", run))) == repr([[(value, value)]])
