"""The merge of eventual tables, over states that any set of writes could make."""

import json
from functools import reduce

from hypothesis import given
from hypothesis import strategies as st

from sherpa.model import merging, records
from sherpa.model.merging import merge
from sherpa.model.mutations import DELETE, Mutation
from sherpa.model.stamps import stamp_at
from sherpa.model.values import split_fields, to_json
from tests.simulation.merging_workload import in_stamp_order

NOTHING = merging.load(b"", b"")
NAMES = st.sampled_from("abc")


@st.composite
def sets(draw):
    fields = draw(st.dictionaries(NAMES, st.integers(0, 2)))
    removed = tuple(sorted(draw(st.sets(NAMES)) - fields.keys()))
    return Mutation(to_json(fields), removed, replace=draw(st.booleans()))


# Few times, so that regions tie.
STAMPS = st.builds(stamp_at, st.integers(1, 5), st.integers(1, 3))
WRITES = st.dictionaries(STAMPS, st.just(DELETE) | sets(), min_size=1, max_size=8)


def state_of(writes):
    each = (merging.written(m, split_fields(m.fields), stamp) for stamp, m in writes)
    return reduce(merge, each, NOTHING)


def fields_of(state):
    return json.loads(to_json(state.values)) if state.exists else None


@st.composite
def states(draw, count):
    writes = st.lists(st.sampled_from(sorted(draw(WRITES).items(), key=lambda write: write[0])))
    return [state_of(draw(writes)) for _ in range(count)]


@given(states(2))
def test_it_is_commutative(pair):
    assert merge(*pair) == merge(*reversed(pair))


@given(states(3))
def test_it_is_associative(three):
    a, b, c = three
    assert merge(merge(a, b), c) == merge(a, merge(b, c))


@given(states(2))
def test_it_is_idempotent(pair):
    merged = merge(*pair)
    assert merge(merged, merged) == merge(merged, pair[0]) == merged


@given(WRITES, st.randoms())
def test_any_order_gives_what_stamp_order_does(writes, random):
    assert fields_of(state_of(random.sample(list(writes.items()), len(writes)))) == in_stamp_order(
        writes
    )


@given(states(1))
def test_a_record_and_its_annex_hold_the_whole_state(one):
    (state,) = one
    record = records.record_of(b'"k"', state.last_set, b'"sequence":""', to_json(state.values))
    assert merging.load(record if state.exists else b"", merging.annex_of(state, b"")) == state
