"""A disk that loses power. `kill -9` leaves the page cache intact, so it hides a missing sync.

Until they are synced, each sector of a write and each change to the folder may or may not survive.
"""

import errno
from pathlib import Path
from tempfile import TemporaryDirectory

SECTOR = 64


def folder_in_memory():
    """For the LMDB beside a simulated disk. No real power is cut, so real syncs only take time."""
    return TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None)


class PowerCut(Exception):
    pass


class Disk:
    """A `Folder`. Every change is a step, and the power goes at step `cut_at`."""

    def __init__(self, cut_at=None):
        self.cut_at = cut_at
        self.steps = 0
        self.capacity = None
        self.failing_syncs = False
        self.files = {}
        self._durable = {}
        self._unsynced = []

    def __str__(self):
        return "disk"

    def step(self):
        self.steps += 1
        if self.cut_at is not None and self.steps >= self.cut_at:
            raise PowerCut

    def restart(self, survives):
        """`survives()` decides the fate of each thing that was not synced."""
        for change in self._unsynced:
            if survives():
                self._durable |= change
        self.files = {name: file for name, file in self._durable.items() if file}
        for file in self.files.values():
            file.restart(survives)
        self._durable, self._unsynced = dict(self.files), []
        self.steps, self.cut_at = 0, None

    def names(self):
        return list(self.files)

    def free_bytes(self):
        return 2**40  # as when a quota, and not the disk, is what runs out

    def open(self, name):
        if name not in self.files:
            self._change({name: File(self)})
        return self.files[name]

    def rename(self, old, new):
        self._change({old: None, new: self.files[old]})

    def remove(self, name):
        self._change({name: None})

    def sync(self):
        self.step()
        self._durable, self._unsynced = dict(self.files), []

    def _change(self, change):
        self.step()
        self._unsynced.append(change)
        self.files = {name: file for name, file in (self.files | change).items() if file}


class File:
    def __init__(self, disk):
        self.content = bytearray()
        self._disk = disk
        self._durable = bytearray()
        self._unsynced = []

    def restart(self, survives):
        for offset, data in self._unsynced:
            for at in range(0, len(data), SECTOR):
                if survives():
                    _put(self._durable, offset + at, data[at : at + SECTOR])
        self.content, self._unsynced = self._durable[:], []

    def read(self, offset, size):
        return bytes(self.content[offset : offset + size])

    def size(self):
        return len(self.content)

    def close(self):
        pass

    def write(self, offset, data):
        disk = self._disk
        disk.step()
        growth = offset + len(data) - len(self.content)
        used = sum(file.size() for file in disk.files.values())
        if growth > 0 and disk.capacity is not None and used + growth > disk.capacity:
            raise OSError(errno.ENOSPC, "No space left on device")
        _put(self.content, offset, data)
        self._unsynced.append((offset, data))

    def sync(self):
        self._sync_last(len(self._unsynced))

    def uncache(self, end):
        pass

    def write_synced(self, offset, data):
        self.write(offset, data)
        self._sync_last(1)

    def _sync_last(self, count):
        self._disk.step()
        if self._disk.failing_syncs:
            raise OSError(errno.EIO, "Input/output error")
        keep = len(self._unsynced) - count
        for offset, data in self._unsynced[keep:]:
            _put(self._durable, offset, data)
        del self._unsynced[keep:]


def _put(content, offset, data):
    content.extend(bytes(max(0, offset - len(content))))
    content[offset : offset + len(data)] = data
