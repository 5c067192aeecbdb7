"""What the calls take."""

from typing import get_args

from sherpa.api.openapi.schemas import FLAG, TEXT, Schema, array, members, nullable, whole_number
from sherpa.model import atlas, limits
from sherpa.model.filters import OPERATORS
from sherpa.model.stamps import STAMP_BYTES
from sherpa.model.subscriptions import TOPIC_PATTERN
from sherpa.model.tables import NAME_PATTERN, Consistency, Kind
from sherpa.model.tokens import PATH_RIGHTS, RIGHTS, TABLES_PATTERN

_BOUND = TEXT | {"maxLength": limits.KEY_BYTES}
_KEY = _BOUND | {"minLength": 1}
_NAME = TEXT | {"pattern": f"^{NAME_PATTERN}$"}
_INCLUDE = array(TEXT, maxItems=limits.INCLUDED_FIELDS)


def _parameter(name: str, schema: Schema, description: str, where: str = "query") -> Schema:
    required = where == "path"
    return {
        "name": name,
        "in": where,
        "required": required,
        "description": description,
        "schema": schema,
    }


PATH_PARTS = [
    _parameter("table", _NAME, "The table's name.", "path"),
    _parameter("name", _NAME, "The subscription's or token's name.", "path"),
    _parameter("key", _KEY, f"Any text, up to {limits.KEY_BYTES:,} bytes of UTF-8.", "path"),
    _parameter("id", {"type": "integer", "minimum": 0}, "A shard's id.", "path"),
    _parameter("unit", TEXT | {"minLength": 1}, "A unit's id.", "path"),
    _parameter("region", TEXT | {"pattern": f"^{atlas.NAME_PATTERN}$"}, "A region's name.", "path"),
]
HEADER_KEY = _parameter(
    "Idempotency-Key",
    TEXT | {"minLength": 1, "maxLength": limits.IDEMPOTENCY_KEY_BYTES},
    "A retry with the same key, within ten minutes, gets the first answer and writes nothing.",
    "header",
)
_QUERY: list[tuple[str, Schema, str]] = [
    ("field", array(TEXT), "Return only these fields."),
    ("read", TEXT | {"enum": ["any", "latest"]}, "latest needs a timeline table."),
    (
        "min-version",
        TEXT | {"minLength": STAMP_BYTES, "maxLength": STAMP_BYTES},
        "Read this version, from an earlier reply, or a later one.",
    ),
    ("if-version", TEXT, "Write only if the record is at this version."),
    ("if-absent", FLAG, "Write only if there is no record."),
    ("if-exists", FLAG, "Write only if there is a record."),
    ("ack", TEXT | {"enum": ["local", "remote"]}, "remote waits until a second region has it."),
    ("start-key", _BOUND, "The lowest key, included, in either order."),
    ("end-key", _BOUND, "The highest key, included, in either order."),
    ("prefix", _BOUND, "Only keys that begin so."),
    ("order", TEXT | {"enum": ["asc", "desc"]}, "asc by default."),
    ("limit", whole_number(1, limits.PAGE_RECORDS), "The most records in this page."),
    (
        "filter",
        TEXT,
        f'JSON such as {{"age": {{"gte": 18}}}}, with the operators {", ".join(OPERATORS)}.',
    ),
    ("continuation", TEXT, "From the last page. Repeat the request with it until it is null."),
    ("segment", whole_number(0, limits.SCAN_SEGMENTS - 1), "Which share to read, from 0."),
    ("segments", whole_number(1, limits.SCAN_SEGMENTS), "How many shares there are."),
]
PARAMETERS = {name: _parameter(name, schema, text) for name, schema, text in _QUERY}
_STREAM_QUERY: list[tuple[str, Schema, str]] = [
    ("from", TEXT, "snapshot, which is the default, now, start, or a cursor."),
    ("include", _INCLUDE, "Fields to send with every event, changed or not. * is all."),
    ("limit", whole_number(1, limits.PAGE_RECORDS), "The most events in this page."),
    (
        "wait",
        {"type": "number", "minimum": 0, "maximum": limits.STREAM_WAIT_SECONDS},
        "Seconds to wait for a first event.",
    ),
    ("subscription", _NAME, "Start from this subscription's last commit."),
    ("topic", TEXT, "For a notifier: the subscription's topic, which it will publish to."),
]
STREAM_PARAMETERS = PARAMETERS | {each[0]: _parameter(*each) for each in _STREAM_QUERY}

_GRANT = {
    "oneOf": [
        members(
            {on: TEXT | {"pattern": pattern}, "allow": array(TEXT | {"enum": rights}, minItems=1)},
            *(on, "allow"),
        )
        for on, pattern, rights in (
            ("tables", f"^({TABLES_PATTERN})$", RIGHTS),
            ("path", "^/[^*:]*$", PATH_RIGHTS),
        )
    ]
}
_SET: dict[str, Schema] = {
    "fields": {"type": "object", "description": "Merged into the record."},
    "remove": array(TEXT),
    "increment": {"type": "object", "additionalProperties": {"type": "number"}},
    "replace": FLAG | {"description": "Remove every field that is not given."},
}
_WHEN = {"if-version": TEXT, "if-absent": FLAG, "if-exists": FLAG}
_WRITE = members(
    {"key": _KEY, **_SET, "delete": FLAG, **_WHEN, "idempotency-key": nullable(TEXT)}, "key"
)

BODIES = {
    "SetBody": members(_SET),
    "KeysBody": members(
        {"keys": array(_KEY, maxItems=limits.BATCH_RECORDS), "fields": array(TEXT)}, "keys"
    ),
    "WritesBody": members({"writes": array(_WRITE, maxItems=limits.BATCH_RECORDS)}, "writes"),
    "SplitBody": members({"at": nullable(_KEY), "pinned": FLAG | {"default": True}}),
    "MoveBody": members({"to": TEXT}, "to"),
    "EvictBody": members({"regions": array(TEXT), "confirm": FLAG}, "regions"),
    "PromoteBody": members({"force": FLAG}),
    "RebuildBody": members({"confirm": FLAG}),
    "RepairBody": members({"from": TEXT}, "from"),
    "SubscriptionBody": members(
        {
            "topic": nullable(TEXT | {"pattern": f"^{TOPIC_PATTERN}$"}),
            "include": _INCLUDE,
            "from": TEXT | {"enum": ["snapshot", "now"], "default": "snapshot"},
        }
    ),
    "CommitBody": members({"cursor": TEXT}, "cursor"),
    "NotifierBody": members(
        {
            "notifier": whole_number(0, limits.UNITS - 1),
            "problems": {"type": "object", "additionalProperties": TEXT},
        },
        *("notifier", "problems"),
    ),
    "TokenBody": members(
        {
            "name": _NAME,
            "grants": array(_GRANT, minItems=1, maxItems=limits.TOKEN_GRANTS),
            "rate": nullable(whole_number(1, limits.TOKEN_RATE)),
        },
        *("name", "grants"),
    ),
    "QuotaBody": members(
        {"quota_bytes": nullable(whole_number(0, limits.QUOTA_BYTES))}, "quota_bytes"
    ),
    "TableBody": members(
        {
            "kind": TEXT | {"enum": get_args(Kind), "default": "hash"},
            "consistency": TEXT | {"enum": get_args(Consistency), "default": "timeline"},
            "regions": nullable(array(TEXT)),
            "home": nullable(TEXT),
            "shards": nullable(whole_number(1, limits.TABLE_SHARDS)),
            "split_at": nullable(array(_KEY, maxItems=limits.TABLE_SHARDS - 1)),
        }
    ),
}
