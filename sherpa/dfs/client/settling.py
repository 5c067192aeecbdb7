"""Changes that must not be made twice. After a lost reply, each finds out what became of it.

A file keeps its id when it is renamed, and no other file ever has that id.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec

from sherpa.dfs.client.connection import Connection
from sherpa.dfs.client.failures import MAYBE_DONE, failure
from sherpa.dfs.reports import FileStatus


def status_of(connection: Connection, path: str) -> FileStatus:
    return connection.get(dict[str, FileStatus], "GETFILESTATUS", path)["FileStatus"]


def is_yes(reply: bytes) -> bool:
    return msgspec.json.decode(reply, type=dict[str, bool])["boolean"]


def rename(connection: Connection, path: str, to: str, overwrite: bool) -> None:
    file_id, option = status_of(connection, path).file_id, "OVERWRITE" if overwrite else "NONE"

    def was_done() -> bool:
        if _id_at(connection, path) == file_id:
            return False
        if _id_at(connection, to) == file_id:
            return True
        raise failure("outcome_unknown", f"The file is now at neither {path} nor {to}.")

    send = partial(connection.call, "PUT", "RENAME", path, destination=to, renameoptions=option)
    _settled(connection, send, was_done)


def delete(connection: Connection, path: str, recursive: bool) -> bool:
    """Whether there was something that it could delete."""
    file_id = status_of(connection, path).file_id
    send = partial(connection.call, "DELETE", "DELETE", path, recursive=recursive)
    reply = _settled(connection, send, lambda: _id_at(connection, path) != file_id)
    return reply is None or is_yes(reply)


def _settled(
    connection: Connection, send: Callable[[], bytes], was_done: Callable[[], bool]
) -> bytes | None:
    """None if it was done by a try whose reply was lost."""
    deadline = None
    while True:
        try:
            return send()
        except OSError as error:
            if deadline is None and error.errno != MAYBE_DONE:
                raise
            deadline = deadline or time.monotonic() + connection.retry_seconds
            # Even after a refusal, which may be because the earlier try has landed since.
            try:
                if was_done():
                    return None
            except OSError as cause:
                doubt = f"A reply was lost, so the change may have been made. {cause.strerror}"
                raise failure("outcome_unknown", doubt) from None
            if error.errno != MAYBE_DONE or time.monotonic() > deadline:
                raise


def _id_at(connection: Connection, path: str) -> int | None:
    with suppress(FileNotFoundError):
        return status_of(connection, path).file_id
    return None
