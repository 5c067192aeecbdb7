"""The namespace in LMDB, a row for each name. A checkpoint writes only the rows that changed."""

import struct
from contextlib import suppress
from pathlib import Path as LocalPath

import msgspec

from sherpa.dfs.calls import Traits
from sherpa.dfs.checksums import sealed, unsealed
from sherpa.dfs.namenode.edits import Duty
from sherpa.dfs.namenode.inodes import Block, Directory, File, Inode, Quota, shared, walk
from sherpa.dfs.namenode.namespace import ROOT_ID, Lease, Namespace
from sherpa.dfs.namenode.tree import ROOT_ENTRY, Entry
from sherpa.log.format import START, Position
from sherpa.model.errors import Damaged
from sherpa.model.paths import Path
from sherpa.runtime.environments import FORMAT_KEY, open_environment, writing
from sherpa.standby.replica import Checkpoints

FORMAT_VERSION = 1
_PARENT = struct.Struct(">Q")
_MARK_KEY = b"\x00\x00\x00\x00mark"  # too short to be an entry's


class _Row(msgspec.Struct, array_like=True, gc=False):
    id: int
    traits: Traits
    modified: int
    accessed: int
    blocks: list[tuple[int, int, int]] | None  # None for a directory
    quota: Quota | None = None


class _LeaseRow(msgspec.Struct, array_like=True):
    id: int
    path: Path
    unpublished_file: _Row | None
    overwrite: bool
    held: bool
    published: int | None
    generation: int | None
    published_generation: int
    nonce: int


class _Mark(msgspec.Struct, array_like=True):
    log_id: int
    position: Position
    rows: int
    last_number: int
    duties: dict[str, Duty]
    leases: list[_LeaseRow]


_encode = msgspec.msgpack.Encoder().encode
_decode_row = msgspec.msgpack.Decoder(_Row).decode


class Changes:
    """All that has changed since the last checkpoint, as it stands at this moment."""

    def __init__(self, space: Namespace, log_id: int) -> None:
        self.entries, space.tree.unsaved = space.tree.unsaved, {}
        self.entries[ROOT_ENTRY] = root = space.tree.root
        self.rows = {entry: node and _row_of(node) for entry, node in self.entries.items()}
        leases = list(map(_lease_row, space.leases.by_id.values()))
        duties = dict(space.duties)
        self.mark = _Mark(log_id, START, root.usage.names, space.last_number, duties, leases)


class Checkpoint:
    def __init__(self, path: LocalPath) -> None:
        self._path = path
        self._env = open_environment(path, FORMAT_VERSION)
        self.for_seeding = Checkpoints(
            self._env, _MARK_KEY, lambda stored: self._mark_in(stored).position, may_run_ahead=False
        )

    def save(self, changes: Changes, position: Position) -> None:
        changes.mark.position = position
        with writing(self._env) as txn:
            for entry, row in changes.rows.items():
                key = _key_of(entry)
                if row is None:
                    txn.delete(key)
                else:
                    txn.put(key, sealed(key, _encode(row)))
            txn.put(_MARK_KEY, sealed(_MARK_KEY, _encode(changes.mark)))

    def load(self, log_id: int | None) -> tuple[Namespace, Position]:
        with self._env.begin() as txn:
            if (stored := txn.get(_MARK_KEY)) is None:
                return Namespace(), START
            mark = self._mark_in(stored)
            if mark.log_id != log_id:
                raise Damaged(f"The log that belongs with {self._path} is missing. Put it back.")
            blocks: dict[int, Block] = {}
            children: dict[int, dict[str, Inode]] = {}
            for key, stored in txn.cursor():
                if key not in (_MARK_KEY, FORMAT_KEY):
                    inode = _inode_of(_decode_row(self._checked(key, stored)), blocks)
                    (parent,) = _PARENT.unpack_from(key)
                    children.setdefault(parent, {})[key[_PARENT.size :].decode()] = inode
        with suppress(KeyError):
            space = Namespace(_joined(children))
            if space.tree.root.usage.names == mark.rows:
                space.blocks, space.duties, space.last_number = (
                    blocks,
                    mark.duties,
                    mark.last_number,
                )
                for row in mark.leases:
                    space.leases.add(_lease_of(row, space))
                return space, mark.position
        raise self._damaged()

    def close(self) -> None:
        self._env.close()

    def _mark_in(self, stored: bytes) -> _Mark:
        return msgspec.msgpack.decode(self._checked(_MARK_KEY, stored), type=_Mark)

    def _checked(self, key: bytes, stored: bytes) -> bytes:
        if (row := unsealed(key, stored)) is None:
            raise self._damaged()
        return row

    def _damaged(self) -> Damaged:
        return Damaged(f"{self._path} is damaged. Restore the namenode's folder from a copy.")


def _key_of(entry: Entry) -> bytes:
    return _PARENT.pack(entry[0]) + entry[1].encode()


def _row_of(node: Inode) -> _Row:
    if isinstance(node, Directory):
        return _Row(node.id, node.traits, node.modified, node.accessed, None, node.quota)
    blocks = [(block.id, block.generation, block.length) for block in node.blocks]
    return _Row(node.id, node.traits, node.modified, node.accessed, blocks)


def _inode_of(row: _Row, known: dict[int, Block]) -> Inode:
    traits = shared(row.traits)
    # Equal numbers are made one object, as they were before they were saved.
    accessed = row.modified if row.accessed == row.modified else row.accessed
    if row.blocks is None:
        return Directory(row.id, traits, row.modified, accessed, row.quota)
    blocks = tuple(
        Block(number, row.id if generation == row.id else generation, length, traits.replication)
        for number, generation, length in row.blocks
    )
    for block in blocks:
        known[block.id] = block
    return File(row.id, traits, row.modified, accessed, blocks)


def _joined(children: dict[int, dict[str, Inode]]) -> Directory:
    root = children[ROOT_ENTRY[0]][ROOT_ENTRY[1]]
    assert isinstance(root, Directory) and root.id == ROOT_ID
    directories = []
    for _, node in walk((), root):
        if isinstance(node, Directory):
            node.children = children.get(node.id, {})
            node.names = list(node.children)  # LMDB gave them in order
            directories.append(node)
    for directory in reversed(directories):
        for child in directory.children.values():
            directory.usage = directory.usage.plus(child.usage)
    return root


def _lease_row(lease: Lease) -> _LeaseRow:
    number, path, file, *rest = msgspec.structs.astuple(lease)
    return _LeaseRow(number, path, _row_of(file) if lease.published is None else None, *rest)


def _lease_of(row: _LeaseRow, space: Namespace) -> Lease:
    number, path, hidden, *rest = msgspec.structs.astuple(row)
    file = _inode_of(hidden, space.blocks) if hidden else space.tree.find(path)
    assert isinstance(file, File)
    return Lease(number, path, file, *rest)
