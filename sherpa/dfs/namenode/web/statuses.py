"""WebHDFS's FileStatus, which is where a listing spends its time."""

from functools import lru_cache

import msgspec

from sherpa.dfs.calls import Traits
from sherpa.dfs.namenode.inodes import Directory, File, Inode
from sherpa.dfs.namenode.namespace import Namespace


class _FileStatus(msgspec.Struct, rename="camel", gc=False):
    path_suffix: str
    length: int
    modification_time: int
    access_time: int
    file_id: int
    type: msgspec.Raw  # its value, then the members that come from the traits


class _DirectoryStatus(msgspec.Struct, rename="camel", gc=False):
    path_suffix: str
    children_num: int
    modification_time: int
    access_time: int
    file_id: int
    type: msgspec.Raw


type Status = _FileStatus | _DirectoryStatus


def statuses_of(space: Namespace, names: list[str], nodes: dict[str, Inode]) -> list[Status]:
    statuses, leased, traits = list[Status](), space.leases.by_file, None
    for name in names:
        node = nodes[name]
        if node.traits is not traits:
            rest = _type_and_traits(traits := node.traits)
        if type(node) is File:  # as a struct's type has a metaclass, `isinstance` is slow
            blocks = node.blocks
            is_plain = len(blocks) == 1 and not (leased and node.id in leased)
            length = blocks[0].length if is_plain else space.length_of(node)
            statuses.append(_FileStatus(name, length, node.modified, node.accessed, node.id, rest))
        elif type(node) is Directory:
            times = node.modified, node.accessed
            statuses.append(_DirectoryStatus(name, len(node.names), *times, node.id, rest))
    return statuses


def status_of(space: Namespace, node: Inode) -> Status:
    return statuses_of(space, [""], {"": node})[0]


@lru_cache(maxsize=4096)
def _type_and_traits(traits: Traits) -> msgspec.Raw:
    """Most of a status is the same for many files, so it is encoded once."""
    members = {
        "type": "FILE" if traits.block_bytes else "DIRECTORY",
        "childrenNum" if traits.block_bytes else "length": 0,
        "owner": traits.owner,
        "group": traits.group,
        "permission": f"{traits.permission:o}",
        "replication": traits.replication,
        "blockSize": traits.block_bytes,
        "storagePolicy": 0,
    }
    return msgspec.Raw(msgspec.json.encode(members).removeprefix(b'{"type":')[:-1])
