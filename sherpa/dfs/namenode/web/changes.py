"""The calls that change the namespace. Where HDFS answers a failure with `false`, so do they."""

import posixpath

from msgspec.structs import replace

from sherpa.dfs.calls import Traits
from sherpa.dfs.errors import AlreadyExists, BeingWritten, NotADirectory, Refused
from sherpa.dfs.namenode import edits
from sherpa.dfs.namenode.access import require
from sherpa.dfs.namenode.inodes import Directory, File, Quota
from sherpa.dfs.namenode.namespace import Lease
from sherpa.dfs.namenode.web.asked import Asked
from sherpa.dfs.reports import Leased
from sherpa.model import paths
from sherpa.model.errors import BadRequest, NotFound
from sherpa.model.paths import Path

_TRUE, _FALSE = {"boolean": True}, {"boolean": False}
_UNCHANGED = 2**63 - 1  # as a quota
_RENEWALS = 4  # in the time that a silent writer is waited for


def make_directories(asked: Asked) -> object:
    above = asked.namenode.space.tree.above(asked.path)
    traits = Traits(
        asked.owner, above[-1].traits.group if above else "", asked.query.permission(0o755)
    )
    if not isinstance(asked.namenode.space.tree.find(asked.path), Directory):
        asked.namenode.journal.record(edits.MakeDirectories(asked.path, traits))
    return _TRUE


def delete(asked: Asked) -> object:
    recursive = asked.query.flag("recursive")
    if asked.namenode.space.tree.find(asked.path) is None or (recursive and not asked.path):
        return _FALSE
    _check_removable(asked, asked.path)
    asked.namenode.journal.record(edits.Delete(asked.path, recursive))
    return _TRUE


def rename(asked: Asked) -> object:
    query, path = asked.query, asked.path
    if not query.required("destination").startswith("/"):
        raise BadRequest("The destination must start with /.")
    to = paths.parsed(posixpath.normpath(query.required("destination")))
    require(asked.token, to, "write")
    if "renameoptions" in query.values:
        option = query.one_of("renameoptions", ("none", "overwrite", "to_trash"))
        _move(asked, to, option == "overwrite")
        return None
    if isinstance(asked.namenode.space.tree.find(to), Directory):
        to += path[-1:]
    try:
        _move(asked, to, overwrite=False)
    except NotADirectory, BeingWritten:
        raise
    except (Refused, NotFound) as refusal:
        return _TRUE if isinstance(refusal, AlreadyExists) and to == path else _FALSE
    return _TRUE


def truncate(asked: Asked) -> object:
    length = asked.query.required_number("newlength")
    asked.namenode.writers.recover(asked.path)
    asked.namenode.journal.record(edits.Truncate(asked.path, length))
    return _TRUE


def set_replication(asked: Asked) -> object:
    replication = asked.query.replication()
    if not isinstance(file := asked.namenode.space.tree.find(asked.path), File):
        return _FALSE
    _set_traits(asked, replace(file.traits, replication=replication))
    return _TRUE


def set_permission(asked: Asked) -> None:
    _set_traits(asked, replace(asked.inode().traits, permission=asked.query.permission(0o755)))


def set_owner(asked: Asked) -> None:
    owner, group = asked.query.owner("owner"), asked.query.owner("group")
    if not (owner or group):
        raise BadRequest("SETOWNER needs an owner or a group.")
    traits = asked.inode().traits
    _set_traits(asked, replace(traits, owner=owner or traits.owner, group=group or traits.group))


def set_times(asked: Asked) -> None:
    node = asked.inode()
    modified, accessed = (
        known if (given := asked.query.number(name, -1)) is None or given == -1 else given
        for name, known in (("modificationtime", node.modified), ("accesstime", node.accessed))
    )
    asked.namenode.journal.record(edits.Alter(asked.path, node.traits, modified, accessed))


def set_quota(asked: Asked) -> None:
    # Whoever a quota binds must not be able to lift it.
    require(asked.token, asked.path[:-1], "admin")
    node = asked.inode()
    old = (isinstance(node, Directory) and node.quota) or Quota()
    names, space = (
        known if (given := asked.query.number(name, -1)) in (None, _UNCHANGED) else given
        for name, known in (("namespacequota", old.names), ("storagespacequota", old.space))
    )
    quota = Quota(None if names == -1 else names, None if space == -1 else space)
    asked.namenode.journal.record(edits.SetQuota(asked.path, quota))


def lease(asked: Asked) -> Leased:
    namenode = asked.namenode
    taken = namenode.writers.open(asked.path, asked.query.settings(), asked.owner, held=True)
    seconds = namenode.members.patience_seconds / _RENEWALS
    return Leased(taken.id, taken.file.id, taken.file.length, seconds)


def renew(asked: Asked) -> None:
    asked.namenode.writers.renew(_lease_named(asked).id)


def release(asked: Asked) -> None:
    asked.namenode.journal.record(edits.Release(_lease_named(asked).id))


def _lease_named(asked: Asked) -> Lease:
    named = asked.namenode.space.leases.get(asked.query.required_number("lease"))
    require(asked.token, named.path, "write")
    return named


def _move(asked: Asked, to: Path, overwrite: bool) -> None:
    _check_removable(asked, asked.path)
    _check_removable(asked, to)
    if asked.token and asked.token.reads_within(to):  # or moving would be a way to read
        require(asked.token, asked.path, "read")
    asked.namenode.writers.recover(to)
    asked.namenode.journal.record(edits.Rename(asked.path, to, overwrite))


def _check_removable(asked: Asked, path: Path) -> None:
    """A directory that is made again has no quota."""
    if isinstance(node := asked.namenode.space.tree.find(path), Directory) and node.quota:
        require(asked.token, path[:-1], "write", "admin")


def _set_traits(asked: Asked, traits: Traits) -> None:
    node = asked.inode()
    asked.namenode.journal.record(edits.Alter(asked.path, traits, node.modified, node.accessed))
