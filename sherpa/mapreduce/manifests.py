"""`_SUCCESS` lists an output's parts, so that a copy which lacks some cannot pass for the whole."""

import posixpath
from contextlib import suppress
from typing import Any

import msgspec

from sherpa.mapreduce.errors import BadJob

NAME = "_SUCCESS"


class Manifest(msgspec.Struct, frozen=True, omit_defaults=True):
    parts: dict[str, int] = {}  # sizes, by name
    source: dict[str, str] = {}  # what its writer says of where it came from


def manifest_in(fs: Any, folder: str) -> Manifest:
    """Other tools leave the file empty, or write something else in it."""
    with suppress(FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
        return msgspec.json.decode(fs.cat_file(f"{folder}/{NAME}"), type=Manifest)
    return Manifest()


def sizes_in(fs: Any, folder: str) -> dict[str, int]:
    listed = fs.ls(folder, detail=True)
    followed = (fs.info(each["name"]) if each.get("islink") else each for each in listed)
    return {posixpath.basename(each["name"]): each["size"] for each in followed}


def check_parts(fs: Any, folder: str) -> None:
    wanted = manifest_in(fs, folder).parts
    found = sizes_in(fs, folder) if wanted else {}
    for name, size in wanted.items():
        if found.get(name) != size:
            state = (
                f"has {found[name]:,} bytes, and not {size:,}" if name in found else "is missing"
            )
            raise BadJob(
                f"{folder}/{name} {state}. Copy it again. If you changed it, empty {NAME}."
            )
