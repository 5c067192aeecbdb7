"""etcd 3.4's JSON. It leaves out zero values, and ignores fields that it does not know."""

from collections.abc import Sequence

import msgspec

type Json = dict[str, object]


class Entry(msgspec.Struct):
    value: bytes = b""
    create_revision: int = 0
    mod_revision: int = 0
    lease: int = 0


class _Header(msgspec.Struct):
    revision: int = 0
    raft_term: int = 0


class Reply(msgspec.Struct):
    """To any call."""

    header: _Header
    kvs: list[Entry] = []
    succeeded: bool = False
    lease: int = msgspec.field(default=0, name="ID")
    seconds: int = msgspec.field(default=0, name="TTL")

    @property
    def entry(self) -> Entry | None:
        return self.kvs[0] if self.kvs else None


def created_at(key: bytes, revision: int) -> Json:
    """At revision 0, a key is absent."""
    return {"key": key, "target": "CREATE", "result": "EQUAL", "create_revision": revision}


def modified_at(key: bytes, revision: int) -> Json:
    return {"key": key, "target": "MOD", "result": "EQUAL", "mod_revision": revision}


def put(key: bytes, value: bytes, lease: int = 0) -> Json:
    return {"request_put": {"key": key, "value": value, "lease": str(lease)}}


def delete(start: bytes, end: bytes) -> Json:
    return {"request_delete_range": {"key": start, "range_end": end}}


def transaction(conditions: Sequence[Json], changes: Sequence[Json]) -> Json:
    return {"compare": conditions, "success": changes}
