"""CRC32C, over each chunk of a block and over each row that the DFS keeps in LMDB."""

from collections.abc import Buffer

from crc32c import crc32c

from sherpa.model.limits import KIB, MIB

CHUNK_BYTES = 64 * KIB
PACKET_BYTES = MIB  # whole chunks that travel together
SUM_BYTES = 4


def sums_of(data: Buffer) -> bytes:
    view = memoryview(data)
    chunks = (view[at : at + CHUNK_BYTES] for at in range(0, len(view), CHUNK_BYTES))
    return b"".join([crc32c(chunk).to_bytes(SUM_BYTES) for chunk in chunks])


def intact_bytes(data: Buffer, sums: bytes) -> int:
    """How much of the data comes before its first bad chunk."""
    found = sums_of(data)
    if found != sums:
        for at in range(0, len(found), SUM_BYTES):
            if found[at : at + SUM_BYTES] != sums[at : at + SUM_BYTES]:
                return at // SUM_BYTES * CHUNK_BYTES
    return len(memoryview(data))


def chunk_start(offset: int) -> int:
    return offset - offset % CHUNK_BYTES


def sums_before(offset: int) -> int:
    """The size of the sums of the chunks that begin before this offset."""
    return -(-offset // CHUNK_BYTES) * SUM_BYTES


def sealed(key: bytes, row: bytes) -> bytes:
    """LMDB has no checksums of its own."""
    return crc32c(row, crc32c(key)).to_bytes(SUM_BYTES) + row


def unsealed(key: bytes, stored: bytes) -> bytes | None:
    row = stored[SUM_BYTES:]
    return row if sealed(key, row) == stored else None
