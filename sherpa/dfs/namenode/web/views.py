"""The calls that only look."""

import asyncio
from bisect import bisect_right
from collections.abc import Iterable
from urllib.parse import urlsplit

import msgspec

from sherpa.dfs.checksums import CHUNK_BYTES, PACKET_BYTES
from sherpa.dfs.namenode.inodes import Block, Directory, File, Inode, Quota
from sherpa.dfs.namenode.members import Member
from sherpa.dfs.namenode.namespace import Namespace
from sherpa.dfs.namenode.web.asked import Asked
from sherpa.dfs.namenode.web.statuses import Status, status_of, statuses_of
from sherpa.dfs.reports import BlockLocation, ContentSummary
from sherpa.model import limits

_CRC32C = 2  # as Hadoop numbers it


def status(asked: Asked) -> object:
    return {"FileStatus": status_of(asked.namenode.space, asked.inode())}


async def listing(asked: Asked) -> object:
    space, node = asked.namenode.space, asked.inode()
    if isinstance(node, File):
        return _statuses([status_of(space, node)])
    page, remaining = _page(space, node, "")
    if not remaining:
        return _statuses(page)
    encoded = [msgspec.json.encode(page)[1:-1]]
    while remaining:
        await asyncio.sleep(0)
        page, remaining = _page(space, node, page[-1].path_suffix)
        encoded += [msgspec.json.encode(page)[1:-1]] if page else []
    return _statuses(msgspec.Raw(b"[%b]" % b",".join(encoded)))


def listing_page(asked: Asked) -> object:
    space, node = asked.namenode.space, asked.inode()
    if isinstance(node, File):
        page, remaining = [status_of(space, node)], 0
    else:
        page, remaining = _page(space, node, asked.query.values.get("startafter", ""))
    return {"DirectoryListing": {"partialListing": _statuses(page), "remainingEntries": remaining}}


def content_summary(asked: Asked) -> object:
    return {"ContentSummary": _summary_of(asked.inode())}


def quota_usage(asked: Asked) -> object:
    summary = _summary_of(asked.inode())
    usage = {
        "fileAndDirectoryCount": summary.directory_count + summary.file_count,
        "spaceConsumed": summary.space_consumed,
        "quota": summary.quota,
        "spaceQuota": summary.space_quota,
        "typeQuota": {},
    }
    return {"QuotaUsage": usage}


def block_locations(asked: Asked) -> object:
    found = [
        BlockLocation(
            offset,
            length,
            corrupt=not holders,
            datanodes=[member.name for member in holders],
            hosts=[member.contact.address.host for member in holders],
            names=[member.authority for member in holders],
            topology_paths=[f"/{member.rack}/{member.authority}" for member in holders],
            storage_types=["DISK"] * len(holders),
        )
        for _, offset, length, holders in _blocks_asked_for(asked)
    ]
    return {"BlockLocations": {"BlockLocation": found}}


def located_blocks(asked: Asked) -> object:
    """The older form of block locations, which some of Hadoop's clients still ask for."""
    space = asked.namenode.space
    file = space.tree.file(asked.path)
    size, is_open = space.length_of(file), file.id in space.leases.by_file
    last = [_located(*each) for each in _blocks_in(asked, file, max(size - 1, 0), None)]
    located = {
        "fileLength": size,
        "isUnderConstruction": is_open,
        "isLastBlockComplete": not is_open,
        "locatedBlocks": [_located(*each) for each in _blocks_asked_for(asked)],
        "lastLocatedBlock": last[0] if last else None,
    }
    return {"LocatedBlocks": located}


def home(asked: Asked) -> object:
    return {"Path": f"/user/{asked.owner}"}


def trash_root(asked: Asked) -> object:
    return {"Path": f"/user/{asked.owner}/.Trash"}


def server_defaults(_: Asked) -> object:
    defaults = {
        "blockSize": limits.DEFAULT_BLOCK_BYTES,
        "replication": limits.DEFAULT_REPLICATION,
        "bytesPerChecksum": CHUNK_BYTES,
        "checksumType": _CRC32C,
        "writePacketSize": PACKET_BYTES,
        "fileBufferSize": CHUNK_BYTES,
        "encryptDataTransfer": False,
        "trashInterval": 0,
        "keyProviderUri": "",
        "defaultStoragePolicyId": 0,
    }
    return {"FsServerDefaults": defaults}


def capacity(asked: Asked) -> object:
    members = asked.namenode.members
    beats = [member.beat for member in members.alive(members.by_name)]
    totals = {
        "capacity": sum(beat.capacity for beat in beats),
        "used": sum(beat.used for beat in beats),
        "remaining": sum(beat.free for beat in beats),
    }
    return {"FsStatus": totals}


def _statuses(listed: object) -> object:
    return {"FileStatuses": {"FileStatus": listed}}


def _page(space: Namespace, directory: Directory, after: str) -> tuple[list[Status], int]:
    start = bisect_right(directory.names, after)
    names = directory.names[start : start + limits.LISTING_ENTRIES]
    page = statuses_of(space, names, directory.children)
    return page, len(directory.names) - start - len(names)


def _summary_of(node: Inode) -> ContentSummary:
    quota = (isinstance(node, Directory) and node.quota) or Quota()
    names, space = (-1 if most is None else most for most in (quota.names, quota.space))
    return ContentSummary(*node.usage, names, space)


type _Placed = tuple[Block, int, int, list[Member]]  # with its offset, length and holders


def _blocks_asked_for(asked: Asked) -> Iterable[_Placed]:
    offset, length = asked.query.number("offset") or 0, asked.query.number("length")
    return _blocks_in(asked, asked.namenode.space.tree.file(asked.path), offset, length)


def _blocks_in(asked: Asked, file: File, offset: int, length: int | None) -> Iterable[_Placed]:
    namenode, each = asked.namenode, file.traits.block_bytes
    size = namenode.space.length_of(file)
    for index, block in enumerate(namenode.blocks_in(file, offset, length)[0], offset // each):
        holders = namenode.members.alive(block.holders)
        yield block, index * each, min(each, size - index * each), holders


def _located(block: Block, offset: int, length: int, holders: list[Member]) -> object:
    return {
        "block": {
            "blockPoolId": "sherpa",
            "blockId": block.id,
            "generationStamp": block.generation,
            "numBytes": length,
        },
        "blockToken": {"urlString": "AAAAAA"},  # Hadoop's encoding of none
        "startOffset": offset,
        "isCorrupt": not holders,
        "locations": [
            {
                "name": member.authority,
                "ipAddr": member.contact.address.host,
                "hostName": member.contact.address.host,
                "storageID": member.name,
                "networkLocation": f"/{member.rack}",
                **dict.fromkeys(("xferPort", "infoPort", "ipcPort"), urlsplit(member.url).port),
            }
            for member in holders
        ],
        "cachedLocations": [],
        "storageTypes": ["DISK"] * len(holders),
    }
