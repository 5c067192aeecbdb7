from sherpa.archive.contents import Contents, Segment, Snapshot
from sherpa.archive.retention import Retention, needed_by, wants_snapshot, worth_keeping

SECOND = 10**9
SNAPSHOTS = [Snapshot(n * SECOND - 1, n * SECOND, {"u": n}, [], {}, 100) for n in (10, 20, 30)]
SEGMENTS = {"u": [Segment("u", start, start + 10, 50) for start in range(0, 40, 10)]}


def kept(seconds, most_bytes, through=40):
    contents = Contents(through_ns=through * SECOND, snapshots=SNAPSHOTS)
    return len(worth_keeping(contents, SEGMENTS, Retention(seconds, most_bytes), 40 * SECOND))


def test_the_snapshot_before_the_oldest_promised_moment_stays():
    assert [kept(seconds, 10**6) for seconds in (21, 20, 11, 10, 1)] == [3, 2, 2, 1, 1]


def test_size_ends_the_oldest_moments_sooner_but_never_the_newest():
    assert [kept(100, size) for size in (450, 449, 300, 299, 0)] == [3, 2, 2, 1, 1]


def test_a_snapshot_replaces_another_only_once_it_can_be_restored():
    assert kept(1, 0, through=29) == 2


def test_segments_before_a_snapshot_go_but_for_a_unit_s_last():
    segments = SEGMENTS | {"idle": [Segment("idle", 0, 5)], "gone": [Segment("gone", 0, 5)]}
    snapshot = Snapshot(0, 0, {"u": 25, "idle": 5}, ["gone"], {}, 0)
    assert needed_by(snapshot, segments) == [*SEGMENTS["u"][2:], *segments["idle"]]


def test_a_snapshot_is_due_at_first_after_a_gap_and_when_the_log_has_grown():
    roomy, recent = Retention(1000, 10**6), {"through_ns": 31 * SECOND, "snapshots": SNAPSHOTS}
    assert not wants_snapshot(Contents(**recent), SEGMENTS, roomy)
    assert wants_snapshot(Contents(), {}, roomy)
    assert wants_snapshot(Contents(ends={"u": 41}, **recent), SEGMENTS, roomy)
    assert wants_snapshot(Contents(ends={"removed": 1}, **recent), SEGMENTS, roomy)
    assert wants_snapshot(Contents(**recent), {"u": [Segment("u", 31, 40)]}, roomy)
    assert wants_snapshot(Contents(**recent), {"u": [Segment("u", 30, 40, 10**6)]}, roomy)
    assert wants_snapshot(Contents(**recent), SEGMENTS, Retention(2, 10**6))
