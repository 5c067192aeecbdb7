"""The replies of the administration calls."""

from msgspec.structs import replace

from sherpa.control.calls import ShardMap
from sherpa.control.operations import shards_changed_by
from sherpa.model import keys, replies
from sherpa.model.atlas import Atlas, Placement
from sherpa.model.plans import Move
from sherpa.model.tables import Shard, Table
from sherpa.router.directory import Directory
from sherpa.storage.calls import ShardReport, UnitReport

type Reports = dict[str, UnitReport]


def table(
    placement: Placement, directory: Directory, atlas: Atlas | None = None
) -> replies.TableInfo:
    atlas, route = atlas or directory.atlas, directory.routes.get(placement.name)
    return replies.TableInfo(
        name=placement.name,
        kind=placement.definition.kind,
        consistency=placement.definition.consistency,
        regions=[region.name for region in atlas.holders_of(placement)],
        home=atlas.regions[placement.home].name,
        shards=len(route.table.shards) if route else 0,
        quota_bytes=atlas.quotas.get(placement.name),
    )


def regions(atlas: Atlas) -> replies.RegionList:
    keeper = atlas.active()[:1]
    listed = (replies.RegionInfo(r.name, r.state, r in keeper) for r in atlas.current().values())
    return replies.RegionList(list(listed))


def report_on(shard: Shard, reports: Reports) -> ShardReport | None:
    return reports[shard.unit].shards.get(shard.id) if shard.unit in reports else None


def shards(table: Table, shard_map: ShardMap, reports: Reports) -> replies.ShardList:
    targets = _move_targets(shard_map)

    def bound(place: bytes) -> str | None:
        if place in (keys.FIRST, keys.LAST):
            return None
        return place.hex() if table.definition.kind == "hash" else place.decode()

    def view(shard: Shard) -> replies.ShardInfo:
        where = shard.id, bound(shard.start), bound(shard.end), shard.unit
        info = replies.ShardInfo(*where, pinned=shard.pinned, moving_to=targets.get(shard.id))
        if report := report_on(shard, reports):
            return replace(
                info, records=report.records, bytes=report.bytes, heat=round(report.heat, 1)
            )
        return info

    return replies.ShardList([view(shard) for shard in table.shards])


def heat(shard_map: ShardMap, reports: Reports) -> replies.ClusterHeat:
    targets, busy = _move_targets(shard_map), shards_changed_by(shard_map.running)

    def view(table: Table, shard: Shard) -> replies.ShardHeat:
        report = report_on(shard, reports)
        known = report or ShardReport(0, 0, 0.0)
        return replies.ShardHeat(
            *(table.name, shard.id, shard.unit, known.records, known.bytes, known.heat),
            pinned=shard.pinned,
            busy=shard.id in busy or report is None,
            moving_to=targets.get(shard.id),
            samples=known.samples,
        )

    listed = [view(table, shard) for table in shard_map.tables for shard in table.shards]
    return replies.ClusterHeat(units(shard_map, reports), listed)


def routes(table: Table, shard_map: ShardMap) -> replies.RouteList:
    members = shard_map.members
    owners = [replies.RouteInfo(s.start.hex(), members[s.unit].url) for s in table.shards]
    return replies.RouteList(shard_map.cluster, table.definition.kind, owners)


def units(shard_map: ShardMap, reports: Reports) -> list[replies.UnitStatus]:
    def view(unit: str) -> replies.UnitStatus:
        member, state = shard_map.members.get(unit), shard_map.roster[unit]
        url = member.url if member else None
        if (report := reports.get(unit)) is None:
            return replies.UnitStatus(unit, url, state, up=False)
        return replies.UnitStatus(
            *(unit, url, state, True, report.pid),
            *(round(report.heat, 1), round(report.errors, 1), round(report.latency_ms, 2)),
            *(report.free_bytes, report.disk_bytes, report.disk_full),
            clock_warning=report.clock_warning,
        )

    return [view(unit) for unit in shard_map.roster]


def _move_targets(shard_map: ShardMap) -> dict[int, str]:
    plans = (operation.plan for operation in shard_map.running)
    return {plan.shard: plan.target for plan in plans if isinstance(plan, Move)}
