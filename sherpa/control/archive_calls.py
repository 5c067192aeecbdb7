"""What operators ask of a region's archiver."""

from sherpa.model import limits
from sherpa.model.replies import ArchiveInfo
from sherpa.rpc.calls import Call

CURSOR = "archive"  # it holds each log until that is archived


class DescribeArchive(Call[ArchiveInfo]):
    seconds = limits.ADMIN_SECONDS

    flush: bool  # first archive all that has been written, as far as that can be done soon


class FindSafeTime(Call[str | None]):
    """Up to when a rebuild would find every write in the archive."""

    seconds = limits.ADMIN_SECONDS
