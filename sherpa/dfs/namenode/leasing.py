"""The edits by which a file is written. Each refuses before it has changed anything."""

from contextlib import AbstractContextManager, nullcontext

from sherpa.dfs.calls import Mode, Version
from sherpa.dfs.errors import AlreadyExists
from sherpa.dfs.namenode import edits
from sherpa.dfs.namenode.inodes import Block, Directory, File, Usage, shared
from sherpa.dfs.namenode.namespace import Lease, Namespace
from sherpa.dfs.namenode.naming import make_parents
from sherpa.model import limits
from sherpa.model.errors import BadRequest, Overloaded
from sherpa.model.paths import Path, shown


def check_openable(space: Namespace, path: Path, mode: Mode) -> File | None:
    """Returns the file that is there."""
    if mode == "append":
        return space.tree.file(path)
    space.tree.above(path)
    found = space.tree.find(path)
    if isinstance(found, Directory):
        raise AlreadyExists(f"{shown(path)} already exists as a directory.")
    if found is not None and mode == "create":
        raise AlreadyExists(f"{shown(path)} already exists.")
    return found


def open_file(space: Namespace, edit: edits.Open, now: int) -> None:
    file = check_openable(space, edit.path, edit.mode)
    space.leases.check_free(edit.path)
    if len(space.leases.by_id) >= limits.LEASES:
        raise Overloaded(f"{limits.LEASES:,} files are being written. Retry shortly.")
    if file is None:
        make_parents(space, edit.path, edit.traits, Usage(files=1), now)
    number, appended = space.take_number(), file if edit.mode == "append" else None
    file = appended or File(number, shared(edit.traits), now, now)
    overwrite, generation = edit.mode == "overwrite", None if edit.held else number
    lease = Lease(number, edit.path, file, overwrite, edit.held, None, generation, nonce=edit.nonce)
    if appended:
        lease.note_published()
    space.leases.add(lease)


def resume(space: Namespace, edit: edits.Resume, _: int) -> None:
    lease = space.leases.get(edit.lease)
    lowest, highest = lease.published or 0, lease.file.length
    if not (lease.held and lowest <= edit.offset <= highest):
        raise BadRequest(f"This lease's next piece starts from {lowest} to {highest}.")
    with _altering(space, lease):
        space.cut(lease.file, edit.offset)
    lease.generation = space.take_number()


def save(space: Namespace, edit: edits.Save, now: int) -> None:
    lease = space.leases.of(edit.attempt)
    file, publishes = lease.file, edit.then in ("publish", "close")
    known = space.blocks.get(edit.block.id) if edit.block else None
    added = edit.block.length - (known.length if known else 0) if edit.block else 0
    more, old = Usage(space=added * file.traits.replication), None
    if lease.published is None:
        old = check_openable(space, lease.path, "overwrite" if lease.overwrite else "create")
        more = more.plus(file.usage).minus(old.usage if old else Usage())
    space.tree.check_room(lease.path, more)

    with _altering(space, lease):
        if edit.block:
            _record(space, file, edit.block, known)
        if publishes:
            file.modified = now
    if publishes:
        if lease.published is None:
            if old is not None:
                space.discard(lease.path, now)
            file.accessed = now
            space.tree.attach(lease.path, file, now)
        lease.note_published()
    if edit.then != "go_on":
        lease.generation = None
    if edit.then == "close":
        space.leases.remove(lease)


def pause(space: Namespace, edit: edits.Pause, _: int) -> None:
    space.leases.get(edit.lease).generation = None


def release(space: Namespace, edit: edits.Release, _: int) -> None:
    lease = space.leases.get(edit.lease)
    with _altering(space, lease):
        space.cut(lease.file, lease.published or 0)
        for last in lease.file.blocks[-1:]:
            last.generation = lease.published_generation  # replicas that missed the rest are good
    space.leases.remove(lease)


def _record(space: Namespace, file: File, saved: Version, known: Block | None) -> None:
    if known is None:
        generation = file.id if saved.generation == file.id else saved.generation  # one int less
        block = Block(saved.id, generation, saved.length, file.traits.replication)
        space.blocks[block.id] = block
        file.blocks += (block,)
    else:
        known.generation, known.length = saved.generation, saved.length


def _altering(space: Namespace, lease: Lease) -> AbstractContextManager[None]:
    return nullcontext() if lease.published is None else space.tree.altering(lease.path, lease.file)
