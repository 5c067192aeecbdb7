"""The operator's calls."""

import asyncio
from collections import Counter

from sherpa.dfs.errors import Refused
from sherpa.dfs.namenode import balancing, edits
from sherpa.dfs.namenode.health import Examiner
from sherpa.dfs.namenode.inodes import File, walk
from sherpa.dfs.namenode.web.asked import Asked
from sherpa.dfs.reports import Checkup, DatanodeReport, Problem, Report, Round
from sherpa.model.errors import unknown_name
from sherpa.model.paths import shown

_PROBLEMS = 1000
_TURN_NAMES = 1000


def report(asked: Asked) -> Report:
    namenode, space = asked.namenode, asked.namenode.space
    datanodes = []
    for name, duty in sorted(space.duties.items(), key=lambda item: (len(item[0]), item[0])):
        if member := namenode.members.by_name.get(name):
            sizes = member.beat.capacity, member.beat.free, member.beat.used
            datanodes.append(
                DatanodeReport(name, member.rack, member.url, member.fresh, duty, *sizes)
            )
        elif duty != "retired":
            datanodes.append(DatanodeReport(name, None, None, False, duty, 0, 0, 0))
    usage, reason = space.tree.root.usage, namenode.safety.reason()
    counts = usage.files, usage.directories, len(space.blocks), len(space.leases.by_id)
    return Report(reason, namenode.safety.is_behind(), *counts, datanodes)


async def fsck(asked: Asked) -> Checkup:
    locations = asked.namenode.locations
    examiner, found = Examiner(locations), Checkup(0, {}, [], 0)
    states = Counter[str]()
    lost: list[Problem] = []
    for seen, (path, node) in enumerate(walk(asked.path, asked.inode()), 1):
        if seen % _TURN_NAMES == 0:
            await asyncio.sleep(0)
        if not isinstance(node, File):
            continue
        found.files += 1
        for index, block in enumerate(node.blocks):
            health = examiner.of(block)
            states[health.state] += 1
            found.damaged_replicas += len(
                locations.members.alive(locations.spoiled.get(block.id, ()))
            )
            listed = found.problems if health.alive else lost
            if health.state != "healthy" and len(listed) < _PROBLEMS:
                offset = index * node.traits.block_bytes
                replicas = len(health.serving), health.wanted
                listed.append(Problem(shown(path), offset, health.state, *replicas))
    found.blocks, found.problems = dict(states), (lost + found.problems)[:_PROBLEMS]
    return found


async def balance(asked: Asked) -> Round:
    namenode = asked.namenode
    if namenode.balancing.locked():
        raise Refused("The balancer is already running.")
    async with namenode.balancing:
        return await balancing.balance(namenode.locations, namenode.healer, namenode.random)


def decommission(asked: Asked) -> None:
    name, duties = _datanode_named(asked), asked.namenode.space.duties
    if duties[name] == "serving":
        members = asked.namenode.members
        if not {member.name for member in members.serving(members.fresh())} - {name}:
            raise Refused(f"No other datanode is up to take the blocks of {name}.")
        asked.namenode.journal.record(edits.Assign(name, "leaving"))


def recommission(asked: Asked) -> None:
    asked.namenode.journal.record(edits.Assign(_datanode_named(asked), "serving"))


def safe_mode(asked: Asked) -> None:
    if asked.query.one_of("action", ("enter", "leave")) == "enter":
        asked.namenode.safety.enter()
    else:
        asked.namenode.safety.leave()


def _datanode_named(asked: Asked) -> str:
    name, known = asked.query.required("datanode"), asked.namenode.space.duties
    if name not in known:
        raise unknown_name("datanode", name, known)
    return name
