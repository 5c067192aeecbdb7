"""The DFS's own errors, and the Java exceptions that stand for errors in WebHDFS."""

from sherpa.model.errors import (
    BadRequest,
    Conflict,
    DiskFull,
    Forbidden,
    MethodNotAllowed,
    NotFound,
    OutcomeUnknown,
    Overloaded,
    QuotaExceeded,
    RequestTimeout,
    SherpaError,
    TooLarge,
    Unauthenticated,
    Unavailable,
)
from sherpa.model.paths import InvalidPath, Path, shown


class Refused(Conflict):
    """Nothing was done: the path is not in a state that allows it."""

    code = "refused"


class AlreadyExists(Refused):
    code = "already_exists"


class NotADirectory(Refused):
    code = "not_a_directory"


class NotForFiles(NotADirectory):
    code = "not_for_files"


class NotAFile(NotFound):
    code = "not_a_file"


class NotEmpty(Refused):
    code = "not_empty"


class BeingWritten(Refused):
    """Another writer holds the lease. Wait until it has closed the file, or has been given up."""

    code = "being_written"


class LeaseLost(Refused):
    """The file was deleted, or the writer was silent for too long. What it published stays."""

    code = "lease_lost"


class SafeMode(Refused):
    code = "safe_mode"


class TooManyNames(QuotaExceeded):
    code = "too_many_names"


class BlockMissing(Unavailable):
    """No datanode that is up holds these bytes intact."""

    code = "block_missing"


class PastTheEnd(BadRequest):
    code = "past_the_end"


class Unsupported(BadRequest):
    code = "unsupported"


def missing(path: Path) -> NotFound:
    return NotFound(f"File does not exist: {shown(path)}")  # HdfsCLI looks for these words


_FS, _HDFS = "org.apache.hadoop.fs", "org.apache.hadoop.hdfs"

# Hadoop's client picks its exception by this class.
_IN_JAVA: dict[type, tuple[int, str]] = {
    BadRequest: (400, "java.lang.IllegalArgumentException"),
    InvalidPath: (400, f"{_FS}.InvalidPathException"),
    Unsupported: (400, "java.lang.UnsupportedOperationException"),
    PastTheEnd: (400, "org.apache.hadoop.HadoopIllegalArgumentException"),
    MethodNotAllowed: (405, "java.lang.UnsupportedOperationException"),
    RequestTimeout: (408, "java.net.SocketTimeoutException"),
    Unauthenticated: (401, "java.lang.SecurityException"),
    Forbidden: (403, "org.apache.hadoop.security.AccessControlException"),
    NotFound: (404, "java.io.FileNotFoundException"),
    Conflict: (403, "java.io.IOException"),
    TooLarge: (403, "java.io.IOException"),
    AlreadyExists: (403, f"{_FS}.FileAlreadyExistsException"),
    NotADirectory: (403, f"{_FS}.ParentNotDirectoryException"),
    NotForFiles: (403, f"{_FS}.PathIsNotDirectoryException"),
    NotEmpty: (403, f"{_FS}.PathIsNotEmptyDirectoryException"),
    BeingWritten: (403, f"{_HDFS}.protocol.AlreadyBeingCreatedException"),
    LeaseLost: (403, f"{_HDFS}.server.namenode.LeaseExpiredException"),
    SafeMode: (403, f"{_HDFS}.server.namenode.SafeModeException"),
    DiskFull: (403, "java.io.IOException"),
    QuotaExceeded: (403, f"{_HDFS}.protocol.DSQuotaExceededException"),
    TooManyNames: (403, f"{_HDFS}.protocol.NSQuotaExceededException"),
    BlockMissing: (403, f"{_HDFS}.BlockMissingException"),
    Unavailable: (503, "org.apache.hadoop.ipc.RetriableException"),
    Overloaded: (429, "org.apache.hadoop.ipc.RetriableException"),
    OutcomeUnknown: (403, "java.io.IOException"),
    SherpaError: (500, "java.lang.RuntimeException"),
}


def in_java(error: SherpaError) -> tuple[int, str]:
    """The HTTP status, and the exception's class."""
    return next(_IN_JAVA[kind] for kind in type(error).__mro__ if kind in _IN_JAVA)
