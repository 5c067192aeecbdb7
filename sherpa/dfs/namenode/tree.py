"""The tree of names. It keeps each directory's usage, and notes what the next checkpoint needs."""

from collections.abc import Iterator
from contextlib import contextmanager

from sherpa.dfs.errors import NotADirectory, NotAFile, TooManyNames, missing
from sherpa.dfs.namenode.inodes import Directory, File, Inode, Usage
from sherpa.model import limits
from sherpa.model.errors import QuotaExceeded
from sherpa.model.paths import Path, shown

type Entry = tuple[int, str]  # a directory's id, and a name in it

ROOT_ENTRY = (1, "")  # no inode has this id


class Tree:
    def __init__(self, root: Directory) -> None:
        self.root = root
        self.unsaved: dict[Entry, Inode | None] = {}

    def find(self, path: Path) -> Inode | None:
        node: Inode | None = self.root
        for name in path:
            if type(node) is not Directory:
                return None
            node = node.children.get(name)
        return node

    def inode(self, path: Path) -> Inode:
        if (node := self.find(path)) is None:
            raise missing(path)
        return node

    def file(self, path: Path) -> File:
        if isinstance(node := self.inode(path), Directory):
            raise NotAFile(f"Path is not a file: {shown(path)}")
        return node

    def above(self, path: Path) -> list[Directory]:
        """The directories above a path, from the root down, as far as they exist."""
        trail: list[Directory] = []
        node: Inode | None = self.root
        for name in path:
            if node is None:
                break
            if isinstance(node, File):
                raise NotADirectory(f"{shown(path[: len(trail)])} is not a directory.")
            trail.append(node)
            node = node.children.get(name)
        return trail

    def check_room(self, path: Path, more: Usage, from_depth: int = 0) -> None:
        """Refuses what would take a directory above the path past its quota."""
        trail = self.above(path)
        for depth in range(from_depth, len(trail)):
            if quota := trail[depth].quota:
                _check_quota(path[:depth], trail[depth].usage, more, quota.names, quota.space)
        if more.names > 0 and trail and len(trail[-1].names) >= limits.DIRECTORY_ENTRIES:
            full = shown(path[: len(trail) - 1])
            raise TooManyNames(f"{full} has {limits.DIRECTORY_ENTRIES:,} entries, the most.")

    def attach(self, path: Path, node: Inode, now: int) -> None:
        trail = self.above(path)
        trail[-1].add(path[-1], node)
        self.unsaved[trail[-1].id, path[-1]] = node
        self._account(trail, node.usage)
        self._touch_parent(trail, path, now)

    def detach(self, path: Path, now: int) -> Inode:
        trail = self.above(path)
        node = trail[-1].remove(path[-1])
        self.unsaved[trail[-1].id, path[-1]] = None
        self._account(trail, Usage().minus(node.usage))
        self._touch_parent(trail, path, now)
        return node

    @contextmanager
    def altering(self, path: Path, node: Inode) -> Iterator[None]:
        before = node.usage
        yield
        trail = self.above(path)
        self.unsaved[(trail[-1].id, path[-1]) if path else ROOT_ENTRY] = node
        self._account(trail, node.usage.minus(before))

    def _account(self, trail: list[Directory], change: Usage) -> None:
        for directory in trail:
            directory.usage = directory.usage.plus(change)

    def _touch_parent(self, trail: list[Directory], path: Path, now: int) -> None:
        trail[-1].modified = now
        self.unsaved[(trail[-2].id, path[-2]) if len(path) > 1 else ROOT_ENTRY] = trail[-1]


def _check_quota(at: Path, used: Usage, more: Usage, names: int | None, space: int | None) -> None:
    if names is not None and more.names > 0 and used.names + more.names > names:
        raise TooManyNames(f"The quota of {shown(at)} is exceeded: it allows {names:,} names.")
    if space is not None and more.space > 0 and used.space + more.space > space:
        raise QuotaExceeded(
            f"The quota of {shown(at)} is exceeded: it allows {space:,} bytes, counting every "
            f"replica, and this would make {used.space + more.space:,}."
        )
