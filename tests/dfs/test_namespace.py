"""The namespace alone: random edits, restarts from the log and the checkpoint, and its bytes."""

import asyncio
from contextlib import asynccontextmanager
from pathlib import Path
from random import Random

import pytest

from sherpa.dfs.calls import Attempt, Traits, Version
from sherpa.dfs.checksums import sums_of
from sherpa.dfs.datanode.index import Header, Index, Replica
from sherpa.dfs.namenode import edits, journal
from sherpa.dfs.namenode.inodes import Directory, File, Quota, Usage, walk
from sherpa.dfs.namenode.journal import Journal, Machine
from sherpa.model.errors import CannotStart, SherpaError
from tests.storage.simulated_disk import Disk, folder_in_memory
from tests.storage.test_formats import log_in, rows_in

HERE = Path(__file__).with_name("format-1")
TRAITS, DIRECTORY = Traits("ann", "staff", 0o644, 2, 100), Traits("ann", "staff", 0o755)


@pytest.fixture(autouse=True)
def small_segments(monkeypatch):
    monkeypatch.setattr(journal, "SEGMENT_BYTES", 4000)


async def at_once(job):
    return job()


@asynccontextmanager
async def opened(disk, folder, checkpoint_edits):
    it = Journal(Machine(disk, Path(folder), lambda: 10**18, at_once, at_once), 1, checkpoint_edits)
    try:
        it.log.lead_alone()
        running = asyncio.gather(it.lead(), it.keep_house())
        yield it
        await it.settled()
        await asyncio.sleep(0)
        running.cancel()
    finally:
        it.close()


def some_edit(random, space):
    path, to = (tuple(random.choices("ab", k=random.randint(0, 3))) for _ in range(2))
    yes, mode = random.random() < 0.5, random.choice(["create", "overwrite", "append"])
    options = [
        edits.MakeDirectories(path, DIRECTORY),
        edits.Delete(path, random.random() < 0.2),
        edits.Rename(path, to, yes),
        edits.Rename(path, to, yes),
        edits.Truncate(path, random.randrange(200)),
        edits.SetQuota(path, random.choice([Quota(), Quota(4), Quota(space=600)])),
        edits.Open(path, mode, TRAITS, yes),
        edits.Open(path, mode, TRAITS, yes),
    ]
    if isinstance(space.tree.find(path), File):
        options.append(edits.Alter(path, Traits("bo", "", 0, random.randint(1, 3), 100), 5, 6))
    for lease in list(space.leases.by_id.values())[:2]:
        options += [edits.Release(lease.id), edits.Resume(lease.id, lease.published or 0)]
        if generation := lease.generation:
            index, used = divmod(lease.file.length, 100)
            number = lease.file.blocks[-1].id if used else generation << 20 | index
            block = Version(number, generation, random.choice([100, random.randint(used + 1, 100)]))
            then = random.choice(["go_on", "pause", "publish", "close"])
            options += [edits.Save(Attempt(lease.id, generation), block, then)] * 3
    return random.choice(options)


def picture(space):
    return repr(
        (space.tree.root.usage, space.last_number, sorted(space.leases.by_id.items()))
    ) + repr(
        [
            (path, node if isinstance(node, File) else (node.id, node.quota, node.usage))
            for path, node in walk((), space.tree.root)
        ]
    )


def check_totals(space):
    files = {lease.file.id: lease.file for lease in space.leases.by_id.values()}
    for _, node in walk((), space.tree.root):
        if isinstance(node, Directory):
            usage = Usage(directories=1)
            for child in node.children.values():
                usage = usage.plus(child.usage)
            assert (node.usage, node.names) == (usage, sorted(node.children))
        else:
            files[node.id] = node
    assert space.blocks == {block.id: block for file in files.values() for block in file.blocks}
    for path, lease in space.leases.by_path.items():
        assert len(space.tree.above(path)) == len(path), "a file being written has lost its parent"
        assert (space.tree.find(path) is lease.file) == (lease.published is not None)


@pytest.mark.parametrize("seed", range(10))
async def test_a_refusal_changes_nothing_and_a_restart_loses_nothing(seed):
    random, disk, before = Random(seed), Disk(), None
    with folder_in_memory() as folder:
        for _ in range(15):
            async with opened(disk, folder, random.choice([1, 7, 1000])) as it:
                assert before in (None, picture(it.space))
                for _ in range(60):
                    before = picture(it.space)
                    try:
                        it.record(some_edit(random, it.space))
                    except SherpaError:
                        assert picture(it.space) == before
                    check_totals(it.space)
                    if random.random() < 0.3:
                        await it.settled()
                before = picture(it.space)
            disk.restart(lambda: False)


EVERY_EDIT = [
    edits.Assign("datanode-1", "serving"),
    edits.MakeDirectories(("d",), DIRECTORY),
    edits.SetQuota(("d",), Quota(10, 1000)),
    edits.Open(("d", "f"), "create", TRAITS, False),
    edits.Save(Attempt(4, 4), Version(4 << 20, 4, 90), "close"),
    edits.Truncate(("d", "f"), 80),
    edits.Alter(("d", "f"), TRAITS, 1, 2),
    edits.Rename(("d", "f"), ("d", "é"), False),
    edits.Open(("gone",), "overwrite", TRAITS, True),
    edits.Release(6),
    edits.Open(("e", "open"), "create", TRAITS, True),
    edits.Resume(8, 0),
    edits.Save(Attempt(8, 9), Version(9 << 20, 9, 100), "go_on"),
    edits.Pause(8),
    edits.MakeDirectories(("x",), DIRECTORY),
    edits.Delete(("x",), False),
    edits.SkipTo(20),
]


async def test_the_bytes_of_the_log_and_the_checkpoint(tmp_path):
    """If this fails, stored data needs a new format version."""
    async with opened(disk := Disk(), tmp_path, 1) as it:
        for edit in EVERY_EDIT:
            it.record(edit)
    assert {type(edit) for edit in EVERY_EDIT} == set(edits.Edit.__args__)
    assert log_in(disk) == (HERE / "log.txt").read_text()
    assert rows_in(tmp_path) == (HERE / "names.txt").read_text()

    with pytest.raises(CannotStart, match="log that belongs"):
        async with opened(Disk(), tmp_path, 1):
            pass
    stored = tmp_path / "data.mdb"
    stored.write_bytes(stored.read_bytes().replace(b"staff", b"stuff"))
    with pytest.raises(CannotStart, match="damaged"):
        async with opened(disk, tmp_path, 1):
            pass


async def test_the_bytes_of_a_datanode_s_index(tmp_path):
    index = Index(tmp_path, at_once)
    index.join(1)
    await index.commit({4 << 20: Replica(Header(4, 9, 255), sums_of(b"123456789") + b"123456789")})
    index.close()
    assert sums_of(b"123456789").hex() == "e3069283"  # CRC32C's check value
    assert rows_in(tmp_path) == (HERE / "index.txt").read_text()
