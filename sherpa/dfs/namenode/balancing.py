"""Evening out the datanodes' disks, one bounded round at a time."""

import asyncio
from itertools import batched
from random import Random

from sherpa.dfs.namenode.healing import Healer
from sherpa.dfs.namenode.health import Examiner
from sherpa.dfs.namenode.locations import Locations
from sherpa.dfs.namenode.members import Member
from sherpa.dfs.namenode.placement import next_move
from sherpa.dfs.reports import Round
from sherpa.runtime.answers import now

_ROUND_SECONDS = 5.0
_PARALLEL_MOVES = 8
_TURN_BLOCKS = 1000


async def balance(locations: Locations, healer: Healer, random: Random) -> Round:
    members, done = locations.members, Round()
    spots = members.serving(members.fresh())
    blocks = list(locations.space.blocks.values())
    used = dict.fromkeys(members.by_name, 0)
    for block in blocks:
        for name in block.holders:
            used[name] += block.length
    total, capacity = sum(used[m.name] for m in spots), sum(m.beat.capacity for m in spots)
    fair = {member.name: total * member.beat.capacity // capacity for member in spots}
    moving: list[asyncio.Task[None]] = []

    async def tally(copying: asyncio.Task[None], number: int, length: int, target: Member) -> None:
        await copying
        block = locations.space.blocks.get(number)
        if block and target.name not in block.holders:
            done.failed_blocks += 1
        else:
            done.moved_blocks += 1
            done.moved_bytes += length

    random.shuffle(turns := list(batched(blocks, _TURN_BLOCKS, strict=False)))
    deadline = now() + _ROUND_SECONDS
    for turn in turns:
        examiner = Examiner(locations)
        for block in turn:
            health = examiner.of(block)
            if health.state != "healthy" or not all(m in spots for m in health.alive):
                continue
            if not (move := next_move(health.alive, spots, block.length, used, fair)):
                continue
            source, target = move
            if healer.is_busy(block) or block.id in target.doomed:
                continue
            used[source.name] -= block.length
            used[target.name] += block.length
            copying = healer.copy(block, target, instead_of=source)
            moving.append(asyncio.create_task(tally(copying, block.id, block.length, target)))
            if len(moving) == _PARALLEL_MOVES:
                await asyncio.gather(*moving)
                if now() > deadline:
                    return done
                examiner, moving = Examiner(locations), []
        await asyncio.sleep(0)
    await asyncio.gather(*moving)
    return done
