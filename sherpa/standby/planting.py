"""A copy's own folder: its id, and filling it afresh from the primary."""

import re
from contextlib import closing
from functools import partial

import lmdb

from sherpa.log.format import Position
from sherpa.log.log import Log, create_log
from sherpa.model.keys import just_after
from sherpa.rpc.calls import Call, Link, ask
from sherpa.rpc.retries import persistently
from sherpa.runtime.disk import Folder, sync_path, write_whole
from sherpa.runtime.environments import FORMAT_KEY, open_environment, writing
from sherpa.standby.calls import BeginSeed, ReadSeedLog, ReadSeedRows, Seed
from sherpa.standby.replica import Home

_ID = "copy-id"
_UNFINISHED = "seeding"  # while this file exists, nothing else in the folder counts
_ID_BYTES = 8
_is_ours = re.compile(rf"[0-9]{{20}}\.segment|spare|{_ID}").fullmatch


def new_id(home: Home) -> int:
    return home.random.getrandbits(8 * _ID_BYTES - 1)


def own_id(home: Home) -> int:
    """Blocks. Clears away a seeding that was cut short."""
    folder = home.log_folder
    if _UNFINISHED in folder.names():
        _empty(home)
        _finish(folder, new_id(home))
    if _ID not in folder.names():
        write_whole(folder, _ID, new_id(home).to_bytes(_ID_BYTES))
    with closing(folder.open(_ID)) as file:
        return int.from_bytes(file.read(0, _ID_BYTES))


async def plant(home: Home, primary: Link, copy_id: int) -> None:
    """Nothing is deleted until the primary has answered."""
    seed, on_disk = await _fetch(primary, BeginSeed()), home.threads[0]
    await on_disk(partial(_empty, home))
    await _copy_rows(home, primary, seed)
    await _copy_log(home, primary, seed)
    await on_disk(partial(_finish, home.log_folder, copy_id))


async def _copy_rows(home: Home, primary: Link, seed: Seed) -> None:
    with closing(open_environment(home.checkpoint_path, format_version=0)) as env:
        on_disk, start = home.threads[0], b""
        await on_disk(partial(_put, env, FORMAT_KEY, None))  # the primary's comes with its rows
        while rows := await _fetch(primary, ReadSeedRows(seed.number, start)):
            await on_disk(partial(_append, env, rows))
            start = just_after(rows[-1][0])
        await on_disk(partial(_put, env, seed.mark_key, seed.mark))


async def _copy_log(home: Home, primary: Link, seed: Seed) -> None:
    folder, size, on_disk = home.log_folder, home.segment_bytes, home.threads[0]
    await on_disk(partial(create_log, folder, seed.log_id, size, seed.first_offset))
    first = Position(0, seed.first_offset)
    log = Log(
        folder,
        first,
        lambda *_: None,
        commits=on_disk,
        chores=on_disk,
        segment_bytes=size,
        floor_bytes=0,
    )
    with closing(log):
        while (offset := log.written.offset) < seed.position.offset:
            await log.copy(await _fetch(primary, ReadSeedLog(seed.number, offset)))


async def _fetch[R](primary: Link, call: Call[R]) -> R:
    return await persistently(partial(ask, primary, call))


def _append(env: lmdb.Environment, rows: list[tuple[bytes, bytes]]) -> None:
    with writing(env) as txn:
        txn.cursor().putmulti(rows, append=True)


def _put(env: lmdb.Environment, key: bytes, value: bytes | None) -> None:
    with writing(env) as txn:
        if value is None:
            txn.delete(key)
        else:
            txn.put(key, value)


def _empty(home: Home) -> None:
    folder = home.log_folder
    folder.open(_UNFINISHED).close()
    folder.sync()
    for name in filter(_is_ours, folder.names()):  # an operator may keep other files there
        folder.remove(name)
    if home.checkpoint_path.exists():
        for name in "data.mdb", "lock.mdb":
            (home.checkpoint_path / name).unlink(missing_ok=True)
        sync_path(home.checkpoint_path)


def _finish(folder: Folder, copy_id: int) -> None:
    write_whole(folder, _ID, copy_id.to_bytes(_ID_BYTES))
    folder.remove(_UNFINISHED)
    folder.sync()
