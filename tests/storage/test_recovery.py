"""A torn tail is put aside. Damage stops the unit, and changes nothing."""

import shutil

import pytest

from sherpa.log import format as fmt
from sherpa.model.errors import CannotStart
from sherpa.storage.sizes import Sizes
from tests.storage.rig import Rig, setting
from tests.storage.simulated_disk import Disk

NO_CHECKPOINTS = Sizes(10**9, 10**9, 10**9, 10**9, segment_bytes=2000)


@pytest.fixture
async def rig(tmp_path):
    rig = Rig(tmp_path, NO_CHECKPOINTS)
    async with rig.running():
        for number in range(30):
            await rig.ask(setting(f"key{number:02}", fields={"n": number}))
    return rig


def segments(rig):
    return sorted(name for name in rig.disk.files if name.endswith(".segment"))


def spoil(rig, text):
    (file,) = (file for file in rig.disk.files.values() if text in file.content)
    file.content[file.content.index(text)] ^= 1


async def refusal(rig):
    before = {name: bytes(file.content) for name, file in rig.disk.files.items()}
    with pytest.raises(CannotStart) as refused:
        async with rig.running():
            pass
    assert {name: file.content for name, file in rig.disk.files.items()} == before
    return str(refused.value)


async def test_a_torn_tail_is_saved_and_reported(rig, caplog):
    spoil(rig, b"key29")
    async with rig.running():
        assert len(await rig.contents()) == 29
        await rig.ask(setting("later", fields={}))
    (saved,) = (name for name in rig.disk.files if name.startswith("torn-"))
    assert b'"n":29' in rig.disk.files[saved].content
    assert saved in caplog.text
    async with rig.running():
        assert list(await rig.contents())[-2:] == ["key28", "later"]


@pytest.mark.parametrize("key", [b"key00", b"key14", b"key28"])
async def test_a_bad_batch_with_good_ones_after_it_is_damage(rig, key):
    spoil(rig, key)
    assert "is damaged" in await refusal(rig)


@pytest.mark.parametrize("index", [0, 1])
async def test_a_missing_segment_is_damage(rig, index):
    del rig.disk.files[segments(rig)[index]]
    assert "missing" in await refusal(rig)


async def test_a_missing_last_segment_is_damage(rig):
    del rig.disk.files[segments(rig)[-1]]
    assert "missing" in await refusal(rig)


async def test_a_checkpoint_refuses_a_log_that_is_not_its_own(rig):
    async with rig.running():
        await rig.checkpoint()
    rig.disk = Disk()
    assert "is missing, or belongs to another unit" in await refusal(rig)


async def test_a_log_refuses_to_go_on_without_its_checkpoint(rig):
    async with rig.running():
        await rig.checkpoint()
    shutil.rmtree(rig.folder)
    assert "missing" in await refusal(rig)


async def test_a_newer_format_is_refused(rig):
    header = rig.disk.files[segments(rig)[-1]].content
    header[8:12] = (fmt.FORMAT_VERSION + 1).to_bytes(4)
    assert "Upgrade Sherpa" in await refusal(rig)


async def test_a_checkpoint_ends_the_need_for_the_log_before_it(rig):
    assert len(segments(rig)) > 2
    async with rig.running():
        await rig.checkpoint()
    assert len(segments(rig)) == 1
    async with rig.running():
        assert not rig.unit.state.rows.active.rows
        assert len(await rig.contents()) == 30


async def test_a_failed_sync_stops_the_unit_unanswered(rig):
    with pytest.raises(OSError, match="Input/output"):
        async with rig.running():
            rig.disk.failing_syncs = True
            await rig.ask(setting("doubtful", fields={}))
            pytest.fail("the write was answered")


async def test_each_start_begins_a_new_term(rig):
    first = rig.unit.state.position.term
    async with rig.running():
        assert rig.unit.state.position.term == first + 1
