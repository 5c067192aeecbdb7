"""Telling a stream's news from what it has already said."""

from sherpa.model.events import Event

_REMEMBERED_KEYS = 500_000


class Repeats:
    """For one table's events from one region. It remembers the latest keys. A repeat for an older
    one gets through, with all that followed it, so whoever applies them still ends up right."""

    def __init__(self, *, knows_every_key: bool = False) -> None:
        self._recent: dict[str, str] = {}
        self._older: dict[str, str] = {}
        self._floor = ""  # of the last gap or drop
        self._markers: dict[str, str] = {}
        self.knows_every_key = knows_every_key  # it has seen the snapshot from its start
        self._snapshot_end = ""

    def is_news(self, event: Event) -> bool:
        key, sequence = event.key, event.sequence
        if key is None:
            return self._is_new_marker(event)
        last = self._recent.get(key) or self._older.get(key)
        if sequence < self._floor or (last and sequence <= last):
            return False
        if event.op == "snapshot":
            self._snapshot_end = max(sequence, self._snapshot_end)
        elif not last and event.previous_version and self._would_have_shown(sequence):
            return False  # the record was deleted before the snapshot came to it
        if len(self._recent) >= _REMEMBERED_KEYS // 2:
            self.knows_every_key &= not self._older
            self._recent, self._older = {}, self._recent
        self._recent[key] = sequence
        return True

    def has_seen(self, marker: Event) -> bool:
        return marker.sequence <= self._markers.get(marker.op, "") or marker.sequence < self._floor

    def _would_have_shown(self, sequence: str) -> bool:
        return self.knows_every_key and sequence <= self._snapshot_end

    def _is_new_marker(self, marker: Event) -> bool:
        if self.has_seen(marker):
            return False
        self._markers[marker.op] = marker.sequence
        if marker.op != "snapshot_done":
            self._recent, self._older, self._floor = {}, {}, marker.sequence
            self.knows_every_key = marker.op == "gap"
        return True
