"""A stored record: a fixed header, then its fields as compact JSON, ready to splice into a reply.

layout (1 byte) | master region id (2) | version (20) | fields
"""

from collections.abc import Iterable

from sherpa.model.stamps import Region, Stamp
from sherpa.model.values import split_fields, to_json

Stored = bytes
ABSENT: Stored = b""

_LAYOUT = b"\x01"
_VERSION_AT = 3
_FIELDS_AT = 23


def header_start(master: Region) -> bytes:
    return _LAYOUT + master.id.to_bytes(2)


def version_of(record: Stored) -> Stamp:
    return record[_VERSION_AT:_FIELDS_AT]


def fields_of(record: Stored) -> bytes:
    return record[_FIELDS_AT:]


def pick_fields(fields: bytes, names: Iterable[str]) -> bytes:
    present = split_fields(fields)
    return to_json({name: present[name] for name in names if name in present})


class RecordView:
    """Renders one table's records as the API shows them."""

    def __init__(self, timeline: bool, regions: Iterable[Region]) -> None:
        self._timeline = timeline
        self._masters = {header_start(region): to_json(region.name) for region in regions}

    def render(self, key: bytes, record: Stored, names: list[str] | None) -> bytes:
        version = record[_VERSION_AT:_FIELDS_AT]
        fields = record[_FIELDS_AT:]
        if names is not None:
            fields = pick_fields(fields, names)
        if self._timeline:
            return b'{"key":%b,"version":"%b","master":%b,"fields":%b}' % (
                to_json(key.decode()),
                version,
                self._masters[record[:_VERSION_AT]],
                fields,
            )
        # Every change is a local write, so its place in the region's order is its version.
        return b'{"key":%b,"version":"%b","sequence":"%b","fields":%b}' % (
            to_json(key.decode()),
            version,
            version,
            fields,
        )
