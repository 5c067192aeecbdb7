"""Sending readers and writers to a datanode. What can be refused is refused here, before the client
has sent its data."""

from urllib.parse import quote, urlencode

from sherpa.dfs.errors import AlreadyExists
from sherpa.dfs.namenode.inodes import Block, Directory
from sherpa.dfs.namenode.leasing import check_openable
from sherpa.dfs.namenode.members import Member
from sherpa.dfs.namenode.placement import by_distance
from sherpa.dfs.namenode.web.asked import Asked
from sherpa.dfs.web.queries import PREFIX
from sherpa.dfs.web.replies import pointing_to
from sherpa.model.errors import Unavailable
from sherpa.model.paths import shown
from sherpa.model.tokens import Right

_PASSED_ON = frozenset(
    (
        *("offset", "length", "fileid", "lease", "then"),
        *("overwrite", "createflag", "createparent", "blocksize", "replication", "permission"),
    )
)


def read(asked: Asked) -> object:
    namenode, query = asked.namenode, asked.query
    offset, length = query.number("offset") or 0, query.number("length")
    file = namenode.readable(asked.path, offset, query.number("fileid"))
    blocks, _ = namenode.blocks_in(file, offset, length)
    namenode.check_available(asked.path, blocks)
    return _redirect(asked, "read", _holders(asked, blocks[:1]))


def write(asked: Asked) -> object:
    namenode, path, how = asked.namenode, asked.path, asked.query.settings()
    if how.mode == "append" and isinstance(namenode.space.tree.find(path), Directory):
        raise AlreadyExists(f"Cannot append to {shown(path)}, which is a directory.")
    namenode.writers.recover(path)
    namenode.space.leases.check_free(path)
    file = check_openable(namenode.space, path, how.mode)
    last = file.blocks[-1:] if file and how.mode == "append" else ()
    return _redirect(asked, "write", _holders(asked, last))


def write_piece(asked: Asked) -> object:
    lease = asked.namenode.space.leases.get(asked.query.continuation().lease)
    return _redirect(asked, "write", _holders(asked, lease.file.blocks[-1:]), lease.id)


def _holders(asked: Asked, blocks: tuple[Block, ...]) -> list[Member]:
    return [member for block in blocks for member in asked.namenode.members.alive(block.holders)]


def _redirect(
    asked: Asked, right: Right, preferred: list[Member], lease: int | None = None
) -> object:
    query = asked.query
    values = {"op": query.op} | {k: v for k, v in query.values.items() if k in _PASSED_ON}
    if asked.token is not None:
        values["ticket"] = asked.namenode.access.ticket(asked.token, right, asked.path, lease)
    else:
        values["user.name"] = asked.owner
    datanode = _datanode_for(asked, right, preferred)
    location = f"{datanode.url}{PREFIX}{quote(shown(asked.path))}?{urlencode(values)}"
    return {"Location": location} if query.flag("noredirect") else pointing_to(307, location)


def _datanode_for(asked: Asked, right: Right, preferred: list[Member]) -> Member:
    members, values = asked.namenode.members, asked.query.values
    excluded = values.get("excludedatanodes", "").split(",")
    fresh = members.fresh()
    usable = [member for member in fresh if member.authority not in excluded] or fresh
    if not usable:
        raise Unavailable("No datanode is up. Retry shortly.")
    asked.namenode.random.shuffle(usable)
    near = members.by_name.get(values.get("near", ""))
    if right == "write" and near in usable:
        return near
    best = [member for member in usable if member in preferred] or members.serving(usable) or usable
    return by_distance(best, near)[0]
