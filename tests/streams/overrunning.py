"""Writing past what a short log keeps."""

from tests.cluster import until

SHORT_LOG = "--units=1", "--log-retention=1", "--write-buffer=4"


def overrun(table, subscription):
    def write():
        table.set("filler", {"v": "x" * 500_000})

    for _ in range(50):
        write()
    until(lambda: write() or table.subscription(subscription).state == "overrun")
    table.delete("filler")


def log_bytes(cluster):
    return sum(path.stat().st_size for path in cluster.folder.glob("units/*/log/*.segment"))
