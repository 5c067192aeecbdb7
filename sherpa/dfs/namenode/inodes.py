"""Files, directories and blocks, as the namenode holds them. Every byte here is paid per file."""

from bisect import bisect_left, insort
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import msgspec

from sherpa.dfs.calls import Traits, Version
from sherpa.model.paths import Path

_INDEX_BITS = 20


@lru_cache(maxsize=65536)
def shared[T](value: T) -> T:
    """The one copy of this value."""
    return value


def block_id(first_generation: int, index: int) -> int:
    return first_generation << _INDEX_BITS | index


def first_generation_of(block_id: int) -> int:
    return block_id >> _INDEX_BITS


class Block(msgspec.Struct, gc=False):
    id: int
    generation: int
    length: int
    replication: int
    holders: tuple[str, ...] = ()  # of current replicas, up or not. Never stored

    def version(self) -> Version:
        return Version(self.id, self.generation, self.length)


class Usage(NamedTuple):
    directories: int = 0
    files: int = 0
    length: int = 0
    space: int = 0  # length times replication

    @property
    def names(self) -> int:
        return self.directories + self.files

    def plus(self, other: Usage) -> Usage:
        return Usage(*map(int.__add__, self, other, strict=True))

    def minus(self, other: Usage) -> Usage:
        return Usage(*map(int.__sub__, self, other, strict=True))


class Quota(msgspec.Struct, frozen=True, array_like=True):
    names: int | None = None
    space: int | None = None


class File(msgspec.Struct, gc=False):
    id: int
    traits: Traits
    modified: int  # milliseconds since the epoch
    accessed: int
    blocks: tuple[Block, ...] = ()  # all full but the last

    @property
    def length(self) -> int:
        blocks = self.blocks
        return (len(blocks) - 1) * self.traits.block_bytes + blocks[-1].length if blocks else 0

    @property
    def usage(self) -> Usage:
        length = self.length
        return Usage(0, 1, length, length * self.traits.replication)


class Directory(msgspec.Struct, gc=False):
    id: int
    traits: Traits
    modified: int
    accessed: int = 0
    quota: Quota | None = None
    usage: Usage = Usage(directories=1)  # its own, and all below it
    children: dict[str, Inode] = {}
    names: list[str] = []  # the same, in order

    def add(self, name: str, child: Inode) -> None:
        self.children[name] = child
        insort(self.names, name)

    def remove(self, name: str) -> Inode:
        del self.names[bisect_left(self.names, name)]
        return self.children.pop(name)


type Inode = File | Directory


def walk(path: Path, top: Inode) -> Iterator[tuple[Path, Inode]]:
    """Parents before their children. The tree may change between steps."""
    yield path, top
    waiting = [(path, top)] if isinstance(top, Directory) else []
    while waiting:
        above, directory = waiting.pop()
        for name in list(directory.names):
            if (child := directory.children.get(name)) is not None:
                yield (below := (*above, name)), child
                if isinstance(child, Directory):
                    waiting.append((below, child))
