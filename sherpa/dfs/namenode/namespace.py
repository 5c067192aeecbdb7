"""All that the namenode logs: the tree, its blocks, the leases and the datanodes' duties."""

from itertools import repeat

import msgspec

from sherpa.dfs.calls import Attempt, Traits
from sherpa.dfs.errors import BeingWritten, LeaseLost
from sherpa.dfs.namenode.edits import Duty
from sherpa.dfs.namenode.inodes import Block, Directory, File, Inode
from sherpa.dfs.namenode.tree import Tree
from sherpa.model.paths import Path, is_within, shown

ROOT_ID = 2


class Lease(msgspec.Struct):
    """A new file is outside the tree until it is first published. Readers of a file in the tree
    see only the length that is `published`."""

    id: int
    path: Path
    file: File
    overwrite: bool
    held: bool
    published: int | None
    generation: int | None  # of the attempt under way
    published_generation: int = 0  # of the last block that readers see
    nonce: int = 0  # of the request that took it

    def note_published(self) -> None:
        blocks = self.file.blocks
        self.published = self.file.length
        self.published_generation = blocks[-1].generation if blocks else 0


class Leases:
    def __init__(self) -> None:
        self.by_id: dict[int, Lease] = {}
        self.by_path: dict[Path, Lease] = {}
        self.by_file: dict[int, Lease] = {}

    def add(self, lease: Lease) -> None:
        self.by_id[lease.id] = self.by_path[lease.path] = self.by_file[lease.file.id] = lease

    def remove(self, lease: Lease) -> None:
        del self.by_id[lease.id], self.by_path[lease.path], self.by_file[lease.file.id]

    def get(self, number: int) -> Lease:
        if (lease := self.by_id.get(number)) is None:
            raise LeaseLost(
                "The lease has ended: the file was closed or deleted, or its writer was silent "
                "for too long."
            )
        return lease

    def of(self, attempt: Attempt) -> Lease:
        if (lease := self.get(attempt.lease)).generation != attempt.generation:
            raise LeaseLost("This request was given up, or a later one has taken its place.")
        return lease

    def check_free(self, path: Path) -> None:
        if path in self.by_path:
            raise BeingWritten(f"{shown(path)} is being written by another client.")

    def tied_to(self, path: Path, node: Inode) -> list[Lease]:
        """Those that go where the inode goes. One that will replace a file stays with the name."""
        if isinstance(node, File):
            return [self.by_file[node.id]] if node.id in self.by_file else []
        below = (lease for lease in self.by_id.values() if is_within(lease.path, path))
        return [lease for lease in below if lease.path != path]

    def generations(self) -> set[int | None]:
        return {lease.generation for lease in self.by_id.values()}


class Namespace:
    def __init__(self, root: Directory | None = None) -> None:
        self.tree = Tree(root or Directory(ROOT_ID, Traits("sherpa", "supergroup", 0o755), 0))
        self.leases = Leases()
        self.blocks: dict[int, Block] = {}
        self.duties: dict[str, Duty] = {}
        self.last_number = ROOT_ID
        self.affected: list[Block] = []  # whose replicas should be looked at

    def take_number(self) -> int:
        """For inodes, leases and generations alike."""
        self.last_number += 1
        return self.last_number

    def length_of(self, file: File) -> int:
        """As readers see it."""
        lease = self.leases.by_file.get(file.id)
        return file.length if lease is None else lease.published or 0

    def cut(self, file: File, length: int) -> None:
        whole, rest = divmod(length, file.traits.block_bytes)
        kept = whole + bool(rest)
        for block in file.blocks[kept:]:
            self.affected.append(self.blocks.pop(block.id))
        file.blocks = file.blocks[:kept]
        if rest:
            file.blocks[-1].length = rest

    def discard(self, path: Path, now: int) -> None:
        top = self.tree.detach(path, now)
        for lease in self.leases.tied_to(path, top):
            self.leases.remove(lease)
            self.cut(lease.file, 0)
        waiting = [top]
        for node in waiting:
            if isinstance(node, Directory):
                waiting += node.children.values()
                self.tree.unsaved.update(dict.fromkeys(zip(repeat(node.id), node.names)))
            else:
                for block in node.blocks:
                    self.affected.append(self.blocks.pop(block.id))
