"""Two overlays and LMDB, read as one sorted dict."""

from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given
from hypothesis import strategies as st

from sherpa.storage.parts import Part
from sherpa.storage.rows import Overlay, Rows
from sherpa.storage.store import Store

KEYS = st.lists(st.sampled_from(b"\x00ab"), max_size=3).map(lambda tail: b"k" + bytes(tail))
LAYER = st.dictionaries(KEYS, st.booleans())


@given(st.lists(LAYER, min_size=4, max_size=4), st.lists(st.tuples(KEYS, KEYS), min_size=1))
def test_a_scan_sees_the_newest_of_each_row(layers, ranges):
    oldest, stored, frozen, active = (
        {key: b"%d%b" % (age, key) if live else b"" for key, live in layer.items()}
        for age, layer in enumerate(layers)
    )
    expected = oldest | stored | frozen | active
    with TemporaryDirectory() as folder:
        store = Store(Path(folder))
        for layer in (oldest, stored):
            store.put(layer, Part(sorted(layer), 0), floor_bytes=0)
        store.refresh()
        rows = Rows(store)
        rows.frozen.rows, rows.active.rows = frozen, active
        assert {key: rows.get(key) for key in expected} == expected
        for low, high in [*ranges, (b"k", b"l")]:
            live = [value for key, value in sorted(expected.items()) if value and low <= key < high]
            for count in (1, 3, 100):
                assert read_all(rows, low, high, False, count) == live
                assert read_all(rows, low, high, True, count) == live[::-1]
        store.close()


def read_all(rows, low, high, descending, count):
    found = []
    while True:
        values, next_key = rows.first_values(low, high, descending, count)
        assert len(values) <= count
        found += map(bytes, values)
        if next_key is None:
            return found
        low, high = (low, next_key + b"\0") if descending else (next_key, high)


def test_an_overlay_keeps_its_order_as_few_or_many_keys_arrive():
    overlay = Overlay()
    for arrivals in (3, 1000, 0, 5):
        start = len(overlay.rows)
        overlay.rows |= {b"%d" % (n * 7919 % 10007): b"v" for n in range(start, start + arrivals)}
        assert list(overlay.first_rows(b"", b"z", False, 10**6)) == sorted(overlay.rows)
