"""Finding the input's files, and where to cut them."""

import logging
import posixpath
import re
from dataclasses import dataclass, replace
from glob import has_magic
from itertools import pairwise
from typing import Any, Literal
from urllib.parse import unquote

from sherpa.dfs.client.places import Places, url_beside
from sherpa.mapreduce import manifests
from sherpa.mapreduce.errors import BadJob
from sherpa.model.limits import MIB

Format = Literal["text", "jsonl", "csv", "parquet"]

_LARGEST_BYTES = 128 * MIB
_SMALLEST_BYTES = 4 * MIB
_WAVES = 4  # tasks for each slot, so that all finish at about the same time
_FORMATS: dict[str, Format] = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    ".parquet": "parquet",
}
_PACKED = (".zip", ".bz2", ".xz", ".zst", ".lz4", ".snappy", ".tar", ".tgz", ".7z", ".xlsx", ".xls")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Split:
    """The records that start from byte `start` to before `end`. A gzipped file is one split."""

    url: str
    format: Format
    start: int
    end: int
    from_path: tuple[tuple[str, str], ...] = ()  # columns that folders such as year=2013 give
    header: tuple[str, ...] = ()  # of CSV
    delimiter: str = ""
    row_groups: tuple[int, ...] = ()  # of Parquet

    @property
    def is_gzipped(self) -> bool:
        return self.url.lower().endswith(".gz")

    def __str__(self) -> str:
        return f"{self.url}, bytes {self.start:,} to {self.end:,}"


@dataclass(frozen=True)
class InputFile:
    whole: Split
    block_bytes: int
    holders: list[frozenset[str]]  # of each block, by datanode and by host

    def holders_of(self, split: Split) -> frozenset[str]:
        middle = (split.start + split.end) // 2 // self.block_bytes
        return self.holders[middle] if middle < len(self.holders) else frozenset()

    def cuts(self, split_bytes: int) -> list[int]:
        """From 0 to its size. No split has parts of two blocks, but for its last record."""
        size, cuts = self.whole.end, []
        if self.whole.is_gzipped:
            return [0, size]
        for start in range(0, size, self.block_bytes):
            length = min(self.block_bytes, size - start)
            parts = -(-length // split_bytes)
            cuts += [start + length * part // parts for part in range(parts)]
        return [*cuts, size]

    def split_at(self, cuts: list[int]) -> list[Split]:
        return [replace(self.whole, start=start, end=end) for start, end in pairwise(cuts)]


def split_bytes_for(total_bytes: int, slots: int) -> int:
    return max(_SMALLEST_BYTES, min(_LARGEST_BYTES, total_bytes // (_WAVES * slots) + 1))


def input_files(
    places: Places, url: str, format: Format | None, unpacks: bool = False
) -> list[InputFile]:
    """A file, a pattern, or all below a directory but for names that start with _ or a dot."""
    fs, path = places.find(url)
    tops = [path] if fs.exists(path) else fs.glob(path) if has_magic(path) else []
    if not tops:
        raise BadJob(f"The input {url} does not exist.")
    found: dict[str, Any] = {}
    for top in tops:
        if top == path or not _is_hidden(posixpath.basename(top)):
            found |= _files_at(fs, top)
    if not found:
        logger.warning("There are no files in %s.", url)
    for name, info in found.items():
        if not info["size"] and name.lower().endswith((".gz", ".parquet")):
            raise BadJob(f"{name} has no bytes at all, so it was cut short.")
        if info["size"] and name.lower().removesuffix(".gz").endswith(_PACKED) and not unpacks:
            raise BadJob(
                f"Of packed files, only gzip and Parquet can be read. Unpack {name} first."
            )
    top = path if tops == [path] else path[: next(re.finditer(r"[*?[]", path)).start()]
    return [
        _described(fs, url_beside(url, name), info, format, name.removeprefix(top))
        for name, info in sorted(found.items())
        if info["size"]
    ]


def _files_at(fs: Any, top: str) -> dict[str, Any]:
    if (info := fs.info(top))["type"] == "file":
        return {top: info}
    if info["type"] != "directory":
        raise BadJob(f"{top} is a pipe or a device, which cannot be split. Save it as a file.")
    found: dict[str, Any] = {}
    for child in fs.ls(top, detail=True):
        name = child["name"]
        if posixpath.basename(name) == manifests.NAME and child["size"]:
            manifests.check_parts(fs, top)
        if posixpath.basename(name) == "_temporary":
            raise BadJob(f"{top} is the output of a job that has not finished.")
        if name.rstrip("/") != top and not _is_hidden(posixpath.basename(name)):
            is_plain = child["type"] == "file" and not child.get("islink")
            found |= {name: child} if is_plain else _files_at(fs, name)
    return found


def _is_hidden(name: str) -> bool:
    return name.startswith(("_", "."))


def _described(
    fs: Any, url: str, info: dict[str, Any], format: Format | None, below: str
) -> InputFile:
    suffix = posixpath.splitext(url.lower().removesuffix(".gz"))[1]
    from_path = tuple(
        (name, unquote(value)) for name, value in re.findall(r"([^/=]+)=([^/]*)/", below)
    )
    whole = Split(url, format or _FORMATS.get(suffix, "text"), 0, info["size"], from_path)
    blocks = fs.block_locations(info["name"]) if hasattr(fs, "block_locations") else []
    holders = [frozenset(block.datanodes + block.hosts) for block in blocks]
    return InputFile(whole, info.get("block_bytes") or info.get("blockSize") or whole.end, holders)
