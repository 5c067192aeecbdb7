"""WebHDFS's FileStatus, which is where a listing spends its time."""

from functools import lru_cache

import msgspec

from sherpa.dfs.calls import Traits
from sherpa.dfs.namenode.inodes import Directory, Inode
from sherpa.dfs.namenode.namespace import Namespace


class Status(msgspec.Struct, rename="camel", gc=False):
    path_suffix: str
    length: int
    children_num: int
    modification_time: int
    access_time: int
    file_id: int
    type: msgspec.Raw  # its value, then the members that come from the traits


def statuses_of(space: Namespace, names: list[str], nodes: dict[str, Inode]) -> list[Status]:
    statuses, leased, traits = [], space.leases.by_file, None
    for name in names:
        node = nodes[name]
        if node.traits is not traits:
            rest = _type_and_traits(traits := node.traits)
        if isinstance(node, Directory):
            length, children = 0, len(node.names)
        elif len(node.blocks) == 1 and not (leased and node.id in leased):
            length, children = node.blocks[0].length, 0
        else:
            length, children = space.length_of(node), 0
        statuses.append(Status(name, length, children, node.modified, node.accessed, node.id, rest))
    return statuses


def status_of(space: Namespace, node: Inode) -> Status:
    return statuses_of(space, [""], {"": node})[0]


@lru_cache(maxsize=4096)
def _type_and_traits(traits: Traits) -> msgspec.Raw:
    """Most of a status is the same for many files, so it is encoded once."""
    members = {
        "type": "FILE" if traits.block_bytes else "DIRECTORY",
        "owner": traits.owner,
        "group": traits.group,
        "permission": f"{traits.permission:o}",
        "replication": traits.replication,
        "blockSize": traits.block_bytes,
        "storagePolicy": 0,
    }
    return msgspec.Raw(msgspec.json.encode(members).removeprefix(b'{"type":')[:-1])
