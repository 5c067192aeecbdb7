"""The bytes of docs/formats.md. If one of these fails, stored data needs a new format version."""

from pathlib import Path

import lmdb
import msgspec

from sherpa.control.calls import Member
from sherpa.control.catalog import Catalog, Listing
from sherpa.control.embedded import EmbeddedState
from sherpa.model import keys
from sherpa.model.mutations import Condition
from sherpa.rpc.calls import Address
from sherpa.storage.calls import DropShards
from sherpa.storage.sizes import Sizes
from tests.storage.rig import TABLE, Rig, deleting, setting

HERE = Path(__file__).with_name("format-1")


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


async def test_the_catalog(tmp_path):
    async def here(job):
        return job()

    member = Member(Address("unit", "127.0.0.1", 1), "http://127.0.0.1:2", log_id=3)
    state = EmbeddedState(tmp_path, here)
    await state.save(Catalog("abc", 4, 1, 1, {"unit": member}, {"t": Listing(TABLE, "ready")}))
    state.close()
    assert rows_in(tmp_path) == (HERE / "catalog.txt").read_text()


def test_a_hash_table_s_places():
    assert keys.place_of(b"ann", hashed=True).hex() == "482c89484cbd62c8616e6e"


def test_the_cluster_s_settings(cluster):
    settings = msgspec.json.decode((cluster.folder / "sherpa.json").read_bytes())
    assert settings == {"format": 1, "units": 2, "secret": settings["secret"]}
