"""Paths in the DFS. One is the names from the root down, so no comparison can cut a name in two."""

from sherpa.model import limits
from sherpa.model.errors import BadRequest, excerpt

type Path = tuple[str, ...]

ARCHIVE = ("archive",)  # it holds every table, so only the cluster's admins may go there


class InvalidPath(BadRequest):
    """Nothing was done. Mend the path."""

    code = "invalid_path"


def parsed(text: str) -> Path:
    if not text.startswith("/"):
        raise InvalidPath(f"The path {excerpt(text)} must start with /.")
    if len(text.encode(errors="replace")) > limits.PATH_BYTES:
        raise InvalidPath(f"A path has at most {limits.PATH_BYTES:,} bytes.")
    path = tuple(filter(None, text.split("/")))
    if len(path) > limits.PATH_DEPTH:
        raise InvalidPath(f"A path has at most {limits.PATH_DEPTH:,} levels.")
    for name in path:
        # Hadoop's clients cannot list a directory in which a name has a colon.
        if name in (".", "..") or ":" in name or "\0" in name:
            raise InvalidPath(f"Invalid path name {excerpt(text)}: it has '.', '..', ':' or NUL.")
        if len(name.encode(errors="replace")) > limits.NAME_BYTES:
            raise InvalidPath(f"The name {excerpt(name)} is over {limits.NAME_BYTES} bytes.")
    return path


def shown(path: Path) -> str:
    return "/" + "/".join(path)


def is_within(path: Path, top: Path) -> bool:
    return path[: len(top)] == top
