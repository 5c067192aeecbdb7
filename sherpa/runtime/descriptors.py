"""The limit on open files, which is often too low for a server."""

import resource

from sherpa.model import limits


def allow_many_connections() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(2 * limits.CONNECTIONS, hard)), hard))
