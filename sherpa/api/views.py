"""The replies of the administration calls."""

from sherpa.control.calls import ShardMap
from sherpa.model import keys
from sherpa.model.tables import Shard, Table
from sherpa.storage.calls import UnitReport

View = dict[str, object]


def table(table: Table, region: str) -> View:
    return {
        "name": table.name,
        "kind": table.definition.kind,
        "consistency": table.definition.consistency,
        "regions": [region],
        "home": region,
        "shards": len(table.shards),
    }


def shards(table: Table, reports: dict[str, UnitReport]) -> View:
    def bound(place: bytes) -> str | None:
        if place in (keys.FIRST, keys.LAST):
            return None
        return place.hex() if table.definition.kind == "hash" else place.decode()

    def view(shard: Shard) -> View:
        report = reports[shard.unit].shards.get(shard.id) if shard.unit in reports else None
        return {
            "id": shard.id,
            "start": bound(shard.start),
            "end": bound(shard.end),
            "unit": shard.unit,
            "records": report and report.records,
            "bytes": report and report.bytes,
            "heat": report and round(report.heat, 1),
        }

    return {"shards": [view(shard) for shard in table.shards]}


def routes(table: Table, shard_map: ShardMap) -> View:
    return {
        "cluster": shard_map.cluster,
        "kind": table.definition.kind,
        "routes": [
            {"start": shard.start.hex(), "url": shard_map.members[shard.unit].url}
            for shard in table.shards
        ],
    }


def status(
    region: str, shard_map: ShardMap, controller_up: bool, reports: dict[str, UnitReport]
) -> View:
    def view(unit: str) -> View:
        report = reports.get(unit)
        return {
            "id": unit,
            "url": shard_map.members[unit].url,
            "pid": report and report.pid,
            "up": report is not None,
            "heat": report and round(report.heat, 1),
            "disk_full": report and report.disk_full,
        }

    return {
        "region": region,
        "controller": {"up": controller_up},
        "units": [view(unit) for unit in sorted(shard_map.members, key=lambda n: (len(n), n))],
        "peers": [],
    }
