"""The bytes of docs/formats.md. If one of these fails, stored data needs a new format version."""

from pathlib import Path

import lmdb
import lz4.frame
import msgspec
from msgspec.structs import replace

from sherpa.archive.contents import Contents, Life, Segment, Snapshot, write_contents
from sherpa.control.calls import Operation
from sherpa.control.catalog import Catalog, Listing
from sherpa.control.embedded import EmbeddedState
from sherpa.control.region_calls import Ledger
from sherpa.log.format import Position
from sherpa.model import keys
from sherpa.model.atlas import Atlas, Placement
from sherpa.model.mutations import Condition
from sherpa.model.plans import Merge, Move, Split
from sherpa.model.subscriptions import Subscription
from sherpa.model.tables import Definition
from sherpa.model.tokens import Grant, Token
from sherpa.rpc.calls import Address
from sherpa.standby.lineup import Copy, Lineup
from sherpa.storage import entries
from sherpa.storage.calls import CreateShards, DropShards
from sherpa.storage.region_calls import Brief
from sherpa.storage.sizes import Sizes
from sherpa.storage.transfers import Incoming, Outgoing, Progress, Transfers
from tests.simulation.shelf import Shelf
from tests.storage.rig import TABLE, Rig, deleting, setting

HERE = Path(__file__).with_name("format-1")
MOVE = Move(1, 2, 5, b"a", b"m", "from", "to", False, True)
ATLAS = replace(
    Atlas.founded(["local", "far"]),
    tables={2: Placement("t", Definition(), 1, (1, 2)), 3: Placement("e", Definition(), 1, (1, 2))},
    last_table_id=3,
)


def rows_in(folder):
    with lmdb.open(str(folder), lib_version=1, readonly=True) as env, env.begin() as txn:
        return "".join(f"{key!r}\n  {value!r}\n" for key, value in txn.cursor())


def log_in(disk):
    return "".join(
        f"{name}\n{file.content.rstrip(bytes(1)).hex(chr(10), -48)}\n"
        for name, file in sorted(disk.files.items())
    )


async def test_a_unit_s_log_and_rows(tmp_path):
    rig = Rig(tmp_path, Sizes(*[10**9] * 4, segment_bytes=800))
    async with rig.running():
        await rig.ask(setting("ann", fields={"city": "Oslo"}))
        await rig.ask(setting("ann", b"token", Condition(exists=True), increment={"n": 1}))
        await rig.ask(setting("bob"))
        await rig.ask(deleting("bob"))
        await rig.ask(deleting("bob", b"token"))
        await rig.ask(DropShards(7))
        assert log_in(rig.disk) == (HERE / "log.txt").read_text()
        await rig.checkpoint()
    assert rows_in(tmp_path) == (HERE / "rows.txt").read_text()


async def test_the_log_and_rows_of_shared_tables(tmp_path):
    rig = Rig(tmp_path, Sizes(*[10**9] * 4, segment_bytes=4000))
    async with rig.running():
        await rig.ask(Brief(ATLAS, 1, []))
        for table, consistency in (2, "timeline"), (3, "eventual"):
            definition = replace(TABLE.definition, consistency=consistency)
            await rig.ask(CreateShards(replace(TABLE, id=table, definition=definition)))
            for write in setting("a", fields={"n": 1}), setting("a", fields={"m": 2}), setting("b"):
                await rig.ask(replace(write, table=table))
            await rig.ask(replace(deleting("b"), table=table))
        assert log_in(rig.disk) == (HERE / "shared-log.txt").read_text()
        await rig.checkpoint()
    assert rows_in(tmp_path) == (HERE / "shared-rows.txt").read_text()


def test_the_entries_of_splits_merges_moves_and_cursors():
    at = Position(1, 2)
    progress = Progress(b"next", at, 3, 4)
    bequest = entries.Bequest(6, b"horizon", ATLAS, at)
    samples = [
        entries.ShardSplit(Split(1, 2, b"m", 3, 4, True), 5, 6),
        entries.ShardsMerged(Merge(1, 2, 3, 4)),
        entries.SendingBegan(MOVE, 4),
        entries.ReceivingBegan(MOVE, 4, at),
        entries.Copied(5, {b"key": b"row"}, progress),
        entries.HandedOut(5, bequest),
        entries.HandedIn(5, "from", at, bequest, 1),
        entries.MoveEnded(5),
        entries.CursorsListed(1, ["name"]),
        entries.CursorSaved("name", at, b"sequence"),
        entries.AnnexSet(b"key", b"annex"),
        entries.AtlasAdopted(ATLAS),
        entries.Promised(7),
        entries.HorizonsRaised({1: b"horizon"}),
        entries.Refilled({b"key": b"row"}),
        entries.ShardsRecovered(1, [(2, b"a", b"m", 3, 4)], 5, b"horizon"),
        entries.Reopened(1),
        Transfers({5: Outgoing(MOVE, at, True), 6: Incoming(MOVE, progress)}, 4, [7]),
    ]
    encoded = "".join(f"{msgspec.msgpack.encode(sample)!r}\n" for sample in samples)
    assert encoded == (HERE / "entries.txt").read_text()


async def test_the_catalog(tmp_path):
    async def here(job):
        return job()

    copy = Copy(Address("unit", "127.0.0.1", 1), "http://127.0.0.1:2", id=5)
    member = Lineup(3, term=2, version=6, primary="unit", in_sync=("unit",), copies={"unit": copy})
    state = EmbeddedState(tmp_path, here)
    units = {"unit": "active"}, {"unit": member}, {"old": Position(1, 2)}
    member = replace(member, beginnings=((2, Position(1, 40)),))
    catalog = Catalog(
        "abc", "local", ATLAS, 4, 1, 5, 4, *units, ledgers={2: Ledger(b"digests", True, b"horizon")}
    )
    token = Token("t", b"digest", (Grant("shop_*", ("read",)),), 5, "2027-01-01T00:00:00+00:00")
    subscription = Subscription("s", "t", "topic", ("a",), "now", 1, True, 4, 3)
    atlas = replace(ATLAS, quotas={"t": 1000}, tokens={token.digest: token})
    catalog = replace(catalog, atlas=atlas, subscriptions={4: subscription}, full_tables=[2])
    catalog = replace(catalog, lost={"old": "unit"}, rebuilding=["unit"])
    catalog = replace(catalog, holders={"yak": "yak-1"}, namenode=member)
    tables, operations = {"t": Listing(TABLE, "ready")}, {5: Operation(5, "token", "t", MOVE)}
    await state.save(replace(catalog, tables=tables, operations=operations, outcomes={"a": None}))
    state.close()
    assert rows_in(tmp_path) == (HERE / "catalog.txt").read_text()


def test_the_archive():
    snapshot = Snapshot(1, 2, {"unit": 3}, ["old"], {4: 5}, 6, [7])
    contents = Contents(1, 8, 9, {"unit": 10}, {4: Life("t", Definition(), 11, 12)}, [snapshot])
    write_contents(shelf := Shelf(None), contents)
    files = {name: lz4.frame.decompress(data) for name, data in shelf.files.items()}
    names = snapshot.part_name(4, 0), Segment("unit", 13, 14).name
    assert f"{files}\n{names}\n" == (HERE / "archive.txt").read_text()


def test_a_hash_table_s_places():
    assert keys.place_of(b"ann", hashed=True).hex() == "482c89484cbd62c8616e6e"


def test_the_cluster_s_settings(cluster):
    settings = msgspec.json.decode((cluster.folder / "sherpa.json").read_bytes())
    assert settings == {
        "format": 1,
        "secret": settings["secret"],
        "founders": ["local"],
        "started": ["local"],
        "auth": False,
        "kafka": {},
        "racks": 1,
        "standbys": 0,
        "archive": {"url": None, "days": 7, "most_bytes": 20 * 2**30},
    }
