"""From a log entry, or a stored record, to the JSON of an event. No value is decoded."""

from msgspec import UNSET, Raw, Struct, UnsetType

from sherpa.model import keys
from sherpa.model.atlas import Atlas
from sherpa.model.mutations import NO_FIELDS
from sherpa.model.records import ABSENT, Stored, fields_of, key_json_of, record_of, version_of
from sherpa.model.stamps import Stamp, region_of
from sherpa.model.values import Fields, split_fields, to_json
from sherpa.storage.entries import AS_IN_RECORD, Change
from sherpa.storage.stream_calls import View

EVERY_FIELD = "*"

_EVENT = (
    b'{"table":%b,"key":%b,"op":"%b","origin":%b,"version":"%b","previous_version":%b,'
    b'"sequence":"%b","changes":%b,"included":%b%b}'
)
_MARKER = b'{"table":%b,"key":null,"op":"%b","sequence":"%b"}'


class _Values(Struct, gc=False):
    old: Raw | UnsetType
    new: Raw | UnsetType


def marker(table: str, op: bytes, sequence: Stamp) -> bytes:
    """An event about the whole table."""
    return _MARKER % (to_json(table), op, sequence)


class EventWriter:
    def __init__(self, view: View, atlas: Atlas) -> None:
        self._table = to_json(view.name)
        self._key_at = keys.TABLE_ID_BYTES + keys.HASH_BYTES * view.hashed
        self._include = view.include
        self._everything = EVERY_FIELD in view.include
        self._regions = {region.id: to_json(region.name) for region in atlas.regions.values()}

    def of_record(self, record: Stored, sequence: Stamp) -> bytes:
        version, whole = version_of(record), fields_of(record)
        fields = split_fields(whole)
        changes = to_json({name: _Values(UNSET, value) for name, value in fields.items()})
        return _EVENT % (
            *(self._table, key_json_of(record), b"snapshot", self._name_of(region_of(version))),
            *(version, b"null", sequence, changes, self._included(whole, fields), b""),
        )

    def of_change(self, change: Change) -> bytes | None:
        """None if only what replication keeps beside the record has changed."""
        record, previous = change.record, change.previous_version
        if record:
            op, version = b"update" if previous else b"insert", version_of(record)
            whole = fields_of(record)
            fields = split_fields(whole)
            changes = _changes(change, fields)
            if change.repair and version == previous and not changes:
                return None
        elif previous or change.losers:
            op, version, whole = b"delete", change.stamp or change.sequence, change.old_values
            fields = split_fields(whole)
            changes = {name: _Values(value, UNSET) for name, value in fields.items()}
        else:
            return None
        return _EVENT % (
            self._table,
            self._key_json(change),
            op,
            self._name_of(change.origin),
            version,
            b'"%b"' % previous if previous else b"null",
            change.sequence,
            to_json(changes),
            self._included(whole, fields) if self._include else NO_FIELDS,
            self._remarks(change) if change.losers or change.repair else b"",
        )

    def record_before(self, change: Change) -> Stored:
        """With no label, which no event shows."""
        if not change.previous_version:
            return ABSENT
        fields = split_fields(fields_of(change.record) or change.old_values)
        for name, values in _changes(change, fields).items() if change.record else ():
            if values.old is UNSET:
                del fields[name]
            else:
                fields[name] = values.old
        return record_of(self._key_json(change), change.previous_version, b"", to_json(fields))

    def _key_json(self, change: Change) -> bytes:
        return to_json(change.key[self._key_at :].decode())

    def _included(self, whole: bytes, fields: Fields) -> bytes:
        if self._everything:
            return whole
        return to_json({name: fields[name] for name in self._include if name in fields})

    def _remarks(self, change: Change) -> bytes:
        if change.repair:
            return b',"repair":true'
        return b',"conflicts":[%b]' % b",".join(
            b'{"field":%b,"value":%b,"origin":%b,"version":"%b"}'
            % (to_json(field), value, self._name_of(region_of(stamp)), stamp)
            for field, value, stamp in change.losers
        )

    def _name_of(self, region: int) -> bytes:
        # A write can be relayed here before the news of its region is.
        return self._regions.get(region, b"null")


def _changes(change: Change, after: Fields) -> dict[str, _Values]:
    """A field that the write names, and that has no old value, was absent."""
    if not change.previous_version:
        return {name: _Values(UNSET, value) for name, value in after.items()}
    mutation, old = change.mutation, split_fields(change.old_values)
    touched = old | (after if mutation.fields == AS_IN_RECORD else split_fields(mutation.fields))
    if mutation.increment != NO_FIELDS:
        touched |= split_fields(mutation.increment)
    return {
        name: _Values(was, now)
        for name in touched
        if (was := old.get(name, UNSET)) != (now := after.get(name, UNSET))
    }
