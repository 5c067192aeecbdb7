"""The DFS's errors as the `OSError`s that code written for files expects."""

import errno

import msgspec

_NUMBERS = {
    "not_found": errno.ENOENT,
    "not_a_file": errno.EISDIR,
    "not_a_directory": errno.ENOTDIR,
    "not_for_files": errno.ENOTDIR,
    "already_exists": errno.EEXIST,
    "not_empty": errno.ENOTEMPTY,
    "unauthenticated": errno.EACCES,
    "forbidden": errno.EACCES,
    "being_written": errno.EBUSY,
    "lease_lost": errno.ESTALE,
    "safe_mode": errno.EROFS,
    "disk_full": errno.ENOSPC,
    "quota_exceeded": errno.EDQUOT,
    "too_many_names": errno.EDQUOT,
    "too_large": errno.EFBIG,
    "bad_request": errno.EINVAL,
    "invalid_path": errno.EINVAL,
    "past_the_end": errno.EINVAL,
    "unavailable": errno.EAGAIN,
    "not_yet": errno.EAGAIN,
    "standing_by": errno.EAGAIN,
    "overloaded": errno.EAGAIN,
    "request_timeout": errno.EAGAIN,
    "outcome_unknown": errno.ECONNRESET,
}
NOT_DONE, MAYBE_DONE = errno.EAGAIN, errno.ECONNRESET


class _Described(msgspec.Struct):
    message: str
    code: str = ""


class _Body(msgspec.Struct):
    described: _Described = msgspec.field(name="RemoteException")


def failure(code: str, message: str) -> OSError:
    return OSError(_NUMBERS.get(code, errno.EIO), message)


def failure_in(status: int, body: bytes) -> OSError:
    try:
        described = msgspec.json.decode(body, type=_Body).described
    except msgspec.DecodeError:
        return failure("", f"The server answered {status}, and is not Sherpa's DFS.")
    return failure(described.code, described.message)
