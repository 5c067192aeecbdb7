"""A file's checksum as HDFS computes it, so that `distcp` can compare a copy with its source."""

import struct
from hashlib import md5

from crc32c import crc32c

from sherpa.dfs.calls import Extent
from sherpa.dfs.datanode.reading import Reader

_PIECE_BYTES = 512
_SMALLEST_BUFFER_BYTES = 32


async def hadoop_checksum(reader: Reader, extent: Extent) -> object:
    digests, left = [], extent.length
    for located in extent.blocks:
        digest, length = md5(usedforsecurity=False), min(located.block.length, left)
        async for data in reader.block(located, 0, length):
            sums = [
                crc32c(data[at : at + _PIECE_BYTES]) for at in range(0, len(data), _PIECE_BYTES)
            ]
            digest.update(struct.pack(f">{len(sums)}I", *sums))
        digests.append(digest.digest())
        left -= length
    joined = b"".join(digests)
    # HDFS hashes the whole of a buffer that grows by doubling, with its unused end.
    padded = joined.ljust(max(1 << (len(joined) - 1).bit_length(), _SMALLEST_BUFFER_BYTES), b"\0")
    piece_bytes, kind = (_PIECE_BYTES, "CRC32C") if digests else (0, "CRC32")
    per_block = extent.blocks[0].block.length // _PIECE_BYTES if len(digests) > 1 else 0
    value = struct.pack(">IQ", piece_bytes, per_block) + md5(padded, usedforsecurity=False).digest()
    checksum = {
        "algorithm": f"MD5-of-{per_block}MD5-of-{piece_bytes}{kind}",
        "bytes": (value + bytes(4)).hex(),
        "length": len(value),
    }
    return {"FileChecksum": checksum}
