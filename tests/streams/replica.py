"""A strict consumer, which uses nothing of Sherpa's."""

from collections import defaultdict


class Replica:
    """Drops repeats by sequence. Every other event must begin from the state that it holds."""

    def __init__(self):
        self.records = {}  # each key's version and fields
        self.versions = defaultdict(list)  # of the changes that it applied
        self.markers = []
        self.doomed = set()  # deleted while the snapshot ran, so it knows only their last changes
        self._sequences = {}
        self._floor = ""
        self._may_meet_doomed = False

    def take(self, events):
        for event in events:
            key, sequence = event["key"], event["sequence"]
            if key is None:
                self._take_marker(event)
            elif sequence > self._sequences.get(key, "") and sequence >= self._floor:
                self._apply(key, event)
                self._sequences[key] = sequence
        return self

    def allow_doomed(self):
        """For a snapshot that is taken under heavy writes."""
        self._may_meet_doomed = True
        return self

    @property
    def fields(self):
        assert not self.doomed, "a record that the snapshot lacked was never deleted"
        return {key: fields for key, (_, fields) in self.records.items()}

    def _take_marker(self, event):
        self.markers.append(event["op"])
        if event["op"] == "snapshot_done":
            stale = (key for key, last in self._sequences.items() if last < event["sequence"])
            for key in stale:
                self.records.pop(key, None)
        elif event["sequence"] > self._floor:
            self._floor, self.doomed = event["sequence"], set()
        if event["op"] == "drop":
            self.records.clear()

    def _apply(self, key, event):
        version, fields = (
            (None, {}) if event["op"] == "snapshot" else self.records.get(key, (None, {}))
        )
        is_unknown = key in self.doomed or (
            self._sequences.get(key, "") <= self._floor and not version
        )
        if self._may_meet_doomed and is_unknown and event["previous_version"]:
            (self.doomed.discard if event["op"] == "delete" else self.doomed.add)(key)
            return
        assert event["previous_version"] == version, f"a change was skipped before {event}"
        assert event["op"] in (
            ("update", "delete") if version else ("insert", "snapshot", "delete")
        )
        for name, values in event["changes"].items():
            before = {"old": fields.pop(name)} if name in fields else {}
            assert before == {k: v for k, v in values.items() if k == "old"}, f"{event} is wrong"
            if "new" in values:
                fields[name] = values["new"]
        if event["op"] == "delete":
            assert not fields, f"{event} does not list every old value"
            self.records.pop(key, None)
        else:
            self.records[key] = event["version"], fields
        if event["op"] != "snapshot":
            self.versions[key].append(event["version"])


def records_of(table):
    """As a replica holds them."""
    return {record.key: (record.version, record.fields) for record in table.scan()}
