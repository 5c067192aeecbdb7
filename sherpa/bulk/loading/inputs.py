"""Finding the input's files, and cutting them into pieces that can be read side by side."""

import posixpath
import re
from dataclasses import dataclass, field
from itertools import pairwise

from sherpa.bulk.loading.pairs import Style, style_of
from sherpa.bulk.readers import ReadOptions
from sherpa.bulk.rows import BadFile
from sherpa.dfs.client.places import Places, without_password
from sherpa.mapreduce import manifests
from sherpa.mapreduce.history import ID_PATTERN
from sherpa.mapreduce.inputs.splits import Split, input_files
from sherpa.model.limits import MIB

PIECE_BYTES = 32 * MIB
SNIFFED_BYTES = 2 * MIB

_STAGED = re.compile(rf"/(_job-{ID_PATTERN}|_temporary)(/|$)").search
_PACKED_STARTS = b"\x1f\x8b", b"PK", b"PAR1"
_SIGNS_OF_CHANGE = "size", "mtime", "modificationTime", "ETag"


@dataclass(frozen=True)
class Input:
    places: Places
    url: str
    options: ReadOptions = field(default_factory=ReadOptions)
    encoding: str = "utf-8"
    member: str | None = None

    @property
    def may_carry_keys(self) -> bool:
        return self.options in (ReadOptions(), ReadOptions(format="jsonl"))

    def style_of(self, start: bytes, url: str) -> Style | None:
        """None if the file's lines are not keys with their fields."""
        if self.may_carry_keys:
            # A header such as "id, tab, 2024" would pass for a line of Hadoop's.
            is_table = url.lower().removesuffix(".gz").endswith(".tsv") and not is_part(url)
            return None if is_table and b"\t{" not in start else style_of(start, is_part(url))
        names_key = self.options.key is not None and self.options.key.text in ("key", "{key}")
        return "objects" if names_key and style_of(start, is_part=False) == "objects" else None

    def exported_from(self) -> dict[str, str]:
        """The `kind` and `consistency` of the table, if this is an export."""
        return manifests.manifest_in(*self.places.find(self.url)).source


@dataclass(frozen=True)
class Piece:
    """A whole file or, with a style, some of its lines."""

    split: Split
    name: str | None  # to tell it from the input's other files
    style: Style | None = None


def is_part(url: str) -> bool:
    return posixpath.basename(url).startswith("part-")


def pieces_of(source: Input) -> list[Piece]:
    fs, path = source.places.find(source.url)
    shown = without_password(source.url)
    if _STAGED(path):
        raise _unfinished(shown)
    if fs.isfile(path):
        return _cut(source, Split(source.url, "text", 0, fs.size(path) or 0), None)
    if fs.isdir(path):
        if not (names := fs.ls(path, detail=False)):
            raise BadFile(f"There are no files in {shown}.")
        if any(map(is_part, names)):
            _check_finished(source.places, source.url)  # its parts may all be empty
    files = [file.whole for file in input_files(source.places, source.url, "text", unpacks=True)]
    for folder in {posixpath.dirname(file.url) for file in files if is_part(file.url)}:
        # Spark marks only the top of an output that it has parted into folders.
        _check_finished(source.places, re.sub(r"(/[^/=]+=[^/]*)+$", "", folder), folder)
        if not fs.isdir(path):  # a pattern, which must not miss that a part is gone
            manifests.check_parts(*source.places.find(folder))
    return [piece for file in files for piece in _cut(source, file, _name_in(path, file.url))]


def stamps_of(places: Places, pieces: list[Piece]) -> dict[str, list[object]]:
    """Of the files that are read in several pieces, which must all see the same file."""
    found = {piece.split.url: places.find(piece.split.url) for piece in pieces if piece.style}
    infos = {url: fs.info(path) for url, (fs, path) in found.items()}
    return {url: [info.get(sign) for sign in _SIGNS_OF_CHANGE] for url, info in infos.items()}


def _check_finished(places: Places, *folders: str) -> None:
    if not any(fs.exists(f"{path}/{manifests.NAME}") for fs, path in map(places.find, folders)):
        raise _unfinished(without_password(folders[0]))


def _unfinished(url: str) -> BadFile:
    return BadFile(
        f"{url} is the output of a job that has not finished: it has no _SUCCESS. "
        "Wait for the job, or run it again."
    )


def _name_in(folder: str, url: str) -> str:
    return url.partition(f"{folder.rstrip('/')}/")[2] or posixpath.basename(url)


def _cut(source: Input, whole: Split, name: str | None) -> list[Piece]:
    is_plain = source.encoding == "utf-8" and source.member is None
    if whole.end > PIECE_BYTES and source.may_carry_keys and is_plain:
        with source.places.open(whole.url, "rb") as file:
            start = file.read(SNIFFED_BYTES)
        if not start.startswith(_PACKED_STARTS) and (style := source.style_of(start, whole.url)):
            cuts = pairwise([*range(0, whole.end, PIECE_BYTES), whole.end])
            return [Piece(Split(whole.url, "text", *cut), name, style) for cut in cuts]
    return [Piece(whole, name)]
