"""A stored record is the JSON that a get replies with, so reads and scans only copy bytes:

{"key":KEY,"version":"STAMP","master":REGION,"fields":FIELDS}

On an eventual table "sequence" stands in place of "master".
"""

from collections.abc import Iterable

import msgspec

from sherpa.model.stamps import STAMP_BYTES, Stamp
from sherpa.model.values import split_fields, to_json

type Stored = bytes
ABSENT: Stored = b""

_KEY = b'{"key":'
# Neither can occur earlier, inside the key: there a quote is always escaped.
_VERSION = b',"version":"'
_FIELDS = b',"fields":'

_decode_key = msgspec.json.Decoder(str).decode


def record_of(key_json: bytes, version: Stamp, label: bytes, fields: bytes) -> Stored:
    return b'{"key":%b,"version":"%b",%b,"fields":%b}' % (key_json, version, label, fields)


def master_label(region: str) -> bytes:
    return b'"master":%b' % to_json(region)


def sequence_label(sequence: Stamp) -> bytes:
    return b'"sequence":"%b"' % sequence


def key_json_of(record: Stored) -> bytes:
    return record.partition(_VERSION)[0].removeprefix(_KEY)


def key_of(record: Stored) -> bytes:
    return _decode_key(key_json_of(record)).encode()


def version_of(record: Stored) -> Stamp:
    """Empty for an absent record."""
    return record.partition(_VERSION)[2][:STAMP_BYTES]


def fields_of(record: Stored) -> bytes:
    return record.partition(_FIELDS)[2][:-1]


def with_only(record: Stored, names: Iterable[str]) -> bytes:
    head, _, rest = record.partition(_FIELDS)
    present = split_fields(rest[:-1])
    picked = to_json({name: present[name] for name in names if name in present})
    return b"%b%b%b}" % (head, _FIELDS, picked)
