"""The edits that change names and attributes. Each refuses before it has changed anything."""

from sherpa.dfs.calls import Traits
from sherpa.dfs.errors import AlreadyExists, NotEmpty, NotForFiles, PastTheEnd, Refused, missing
from sherpa.dfs.namenode import edits
from sherpa.dfs.namenode.inodes import Directory, File, Quota, Usage, shared
from sherpa.dfs.namenode.namespace import Namespace
from sherpa.model.paths import Path, is_within, shown


def make_directories(space: Namespace, edit: edits.MakeDirectories, now: int) -> None:
    found = space.tree.find(edit.path)
    if isinstance(found, File):
        raise AlreadyExists(f"Path is not a directory: {shown(edit.path)}")
    if found is None:
        make_parents(space, edit.path, edit.traits, Usage(directories=1), now)
        directory = Directory(space.take_number(), shared(edit.traits), now)
        space.tree.attach(edit.path, directory, now)


def make_parents(space: Namespace, path: Path, like: Traits, more: Usage, now: int) -> None:
    """If there is room for them, and for `more` below them."""
    depths = range(len(space.tree.above(path)), len(path))
    space.tree.check_room(path, more.plus(Usage(directories=len(depths))))
    for depth in range(depths.start, len(path) + 1) if depths or more.directories else ():
        space.leases.check_free(path[:depth])
    for depth in depths:
        permission = like.permission | 0o300 if more.directories else 0o755
        traits = shared(Traits(like.owner, like.group, permission))
        space.tree.attach(path[:depth], Directory(space.take_number(), traits, now), now)


def delete(space: Namespace, edit: edits.Delete, now: int) -> None:
    node = space.tree.inode(edit.path)
    if isinstance(node, Directory) and node.names and not edit.recursive:
        raise NotEmpty(f"{shown(edit.path)} is non empty. Delete it recursively.")
    if not edit.path:
        raise Refused("The root cannot be deleted.")
    space.discard(edit.path, now)


def rename(space: Namespace, edit: edits.Rename, now: int) -> None:
    tree, path, to = space.tree, edit.path, edit.to
    node = tree.inode(path)
    if path == to:
        raise AlreadyExists(f"The source and the destination are the same: {shown(path)}")
    if is_within(to, path) or not to:
        raise Refused(f"{shown(path)} cannot be moved to {shown(to)}.")
    if len(tree.above(to)) < len(to):
        raise missing(to[:-1])
    if (old := tree.find(to)) is not None:
        if type(old) is not type(node):
            raise Refused(f"Of {shown(path)} and {shown(to)}, only one is a directory.")
        if not edit.overwrite:
            raise AlreadyExists(f"{shown(to)} already exists.")
        if isinstance(old, Directory) and old.names:
            raise Refused(f"{shown(to)} is a directory that is not empty.")
    space.leases.check_free(to)
    more = node.usage.minus(old.usage) if old is not None else node.usage
    in_common = sum(path[:depth] == to[:depth] for depth in range(len(to)))
    tree.check_room(to, more, from_depth=in_common)
    if old is not None:
        space.discard(to, now)
    tree.attach(to, tree.detach(path, now), now)
    for lease in space.leases.tied_to(path, node):
        space.leases.remove(lease)
        lease.path = to + lease.path[len(path) :]
        space.leases.add(lease)


def truncate(space: Namespace, edit: edits.Truncate, now: int) -> None:
    file = space.tree.file(edit.path)
    space.leases.check_free(edit.path)
    if edit.length > file.length:
        raise PastTheEnd(f"Cannot truncate to a larger size: the file has {file.length:,} bytes.")
    with space.tree.altering(edit.path, file):
        if edit.length < file.length:
            file.id = space.take_number()  # or a reader could join old bytes to appended ones
        space.cut(file, edit.length)
        file.modified = now


def alter(space: Namespace, edit: edits.Alter, _: int) -> None:
    node = space.tree.inode(edit.path)
    if isinstance(node, File) and (more := edit.traits.replication - node.traits.replication):
        space.tree.check_room(edit.path, Usage(space=more * node.length))
        for block in node.blocks:
            block.replication = edit.traits.replication
        space.affected += node.blocks
    with space.tree.altering(edit.path, node):
        node.traits = shared(edit.traits)
        node.modified, node.accessed = edit.modified, edit.accessed


def set_quota(space: Namespace, edit: edits.SetQuota, _: int) -> None:
    if isinstance(directory := space.tree.inode(edit.path), File):
        raise NotForFiles(f"{shown(edit.path)} is a file, and only directories have quotas.")
    with space.tree.altering(edit.path, directory):
        directory.quota = None if edit.quota == Quota() else edit.quota
