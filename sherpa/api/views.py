"""The replies of the administration calls."""

from sherpa.control.calls import ShardMap
from sherpa.model import keys, replies
from sherpa.model.tables import Shard, Table
from sherpa.storage.calls import UnitReport


def table(table: Table, region: str) -> replies.TableInfo:
    kind, consistency = table.definition.kind, table.definition.consistency
    return replies.TableInfo(table.name, kind, consistency, [region], region, len(table.shards))


def shards(table: Table, reports: dict[str, UnitReport]) -> replies.ShardList:
    def bound(place: bytes) -> str | None:
        if place in (keys.FIRST, keys.LAST):
            return None
        return place.hex() if table.definition.kind == "hash" else place.decode()

    def view(shard: Shard) -> replies.ShardInfo:
        where = shard.id, bound(shard.start), bound(shard.end), shard.unit
        if shard.unit in reports and (report := reports[shard.unit].shards.get(shard.id)):
            return replies.ShardInfo(*where, report.records, report.bytes, round(report.heat, 1))
        return replies.ShardInfo(*where)

    return replies.ShardList([view(shard) for shard in table.shards])


def routes(table: Table, shard_map: ShardMap) -> replies.RouteList:
    members = shard_map.members
    owners = [replies.RouteInfo(s.start.hex(), members[s.unit].url) for s in table.shards]
    return replies.RouteList(shard_map.cluster, table.definition.kind, owners)


def status(
    region: str, shard_map: ShardMap, controller_up: bool, reports: dict[str, UnitReport]
) -> replies.Status:
    def view(unit: str) -> replies.UnitStatus:
        url = shard_map.members[unit].url
        if report := reports.get(unit):
            heat = round(report.heat, 1)
            return replies.UnitStatus(unit, url, True, report.pid, heat, report.disk_full)
        return replies.UnitStatus(unit, url, up=False)

    units = sorted(shard_map.members, key=lambda name: (len(name), name))
    return replies.Status(region, replies.Health(controller_up), [view(unit) for unit in units])
