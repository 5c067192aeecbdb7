"""What `sherpa up` and a deployment's file both assume and accept."""

from sherpa.model.paths import ARCHIVE, shown

WRITE_BUFFER_MIB = 240
MOVE_RATE_MIB = 20
LOG_RETENTION_MIB = 1024
DFS_TIMEOUT_SECONDS = 30
SCRUB_DAYS = 7
ARCHIVE_DAYS = 7.0
ARCHIVE_BYTES = 20 * 2**30
DEFAULT_ARCHIVE = "dfs://" + shown(ARCHIVE)

BROKER_PATTERN = r"([\w.-]+|\[[0-9A-Fa-f:]+\]):[0-9]{1,5}"


def check_archive_url(url: str) -> None:
    if url.startswith("dfs:") and not f"{url}/".startswith(f"{DEFAULT_ARCHIVE}/"):
        raise ValueError(f"In the DFS, only {DEFAULT_ARCHIVE} is kept for admins alone.")
