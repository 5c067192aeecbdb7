"""When to take a snapshot, and what to forget. No I/O."""

from typing import NamedTuple

from sherpa.archive.contents import Contents, Segment, Segments, Snapshot, stretches

_DAY_NS = 86_400 * 10**9
_SHARES = 4  # of the time and of the size that are allowed, between snapshots


class Retention(NamedTuple):
    """The newest snapshot and all after it are kept, whatever these say."""

    seconds: float
    most_bytes: int


def wants_snapshot(contents: Contents, segments: Segments, retention: Retention) -> bool:
    if not contents.snapshots or has_gap(contents.snapshots[-1], contents, segments):
        return True
    last = contents.snapshots[-1]
    logged = sum(each.size for each in needed_by(last, segments))
    # Time passes only with writes, so an idle region takes none.
    is_old = contents.through_ns - last.ended_ns > min(_DAY_NS, retention.seconds * 1e9 / _SHARES)
    return is_old or logged > max(last.size, retention.most_bytes // _SHARES)


def has_gap(since: Snapshot, contents: Contents, segments: Segments) -> bool:
    return any(None in own for own in stretches(since, contents, segments).values())


def worth_keeping(
    contents: Contents, segments: Segments, retention: Retention, now_ns: int
) -> list[Snapshot]:
    kept = list(contents.snapshots)
    while len(kept) > 1 and kept[1].ended_ns <= contents.through_ns:
        too_old = kept[1].ended_ns <= now_ns - retention.seconds * 1e9
        size = sum(each.size for each in needed_by(kept[0], segments)) + sum(
            each.size for each in kept
        )
        if not (too_old or size > retention.most_bytes):
            break
        del kept[0]
    return kept


def needed_by(snapshot: Snapshot, segments: Segments) -> list[Segment]:
    """A unit's last one always is, since it says where to go on from."""
    return [
        segment
        for unit, own in segments.items()
        if unit not in snapshot.retired
        for segment in own
        if segment.end > snapshot.starts.get(unit, 0) or segment is own[-1]
    ]
