"""Pairs on disk: chunks that are encoded, compressed and signed with the job's own key, so that
nobody who can write where they are kept can run code in a worker."""

import hmac
import pickle
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from types import NoneType
from typing import Any

import lz4.frame
import msgspec

from sherpa.dfs.client.places import Places
from sherpa.mapreduce.counters import count
from sherpa.mapreduce.errors import BadJob
from sherpa.mapreduce.steps import Batches, Pair
from sherpa.mapreduce.weights import mean_weight

_SIGNATURE_BYTES = 32
_SAMPLES = 64
_SCALARS = frozenset({str, bytes, int, float, bool, NoneType})
_encode_scalars = msgspec.msgpack.Encoder().encode
_decode_scalars = msgspec.msgpack.Decoder(list[tuple[Any, Any]]).decode


@dataclass(frozen=True)
class Run:
    url: str
    start: int
    chunk_sizes: tuple[int, ...]

    @property
    def size(self) -> int:
        return sum(self.chunk_sizes)

    def __str__(self) -> str:
        return "the last step's results"


@dataclass
class RunWriter:
    """Writes any number of runs to one file."""

    url: str
    file: Any
    key: bytes = field(repr=False)
    chunk_bytes: int  # in memory
    _written: int = 0

    def write(self, batches: Iterable[list[Pair]]) -> Run:
        start, sizes = self._written, []
        for pairs in batches:
            step = self.chunk_bytes // (mean_weight(pairs, _SAMPLES) + 1) + 1
            sizes += [self._put(pairs[at : at + step]) for at in range(0, len(pairs), step)]
        return Run(self.url, start, tuple(sizes))

    def _put(self, pairs: list[Pair]) -> int:
        packed = lz4.frame.compress(_encoded(pairs))
        chunk = _signature(self.key, self.url, self._written, packed) + packed
        self.file.write(chunk)
        self._written += len(chunk)
        count("bytes spilled", len(chunk))
        return len(chunk)


def read_run(places: Places, key: bytes, run: Run) -> Batches:
    with places.open(run.url, "rb", cache_type="none") as file:
        file.seek(offset := run.start)
        for size in run.chunk_sizes:
            chunk = memoryview(file.read(size))
            signature, packed = chunk[:_SIGNATURE_BYTES], chunk[_SIGNATURE_BYTES:]
            if not hmac.compare_digest(signature, _signature(key, run.url, offset, packed)):
                raise OSError(f"{run.url} has been damaged or changed.")
            offset += size
            data = lz4.frame.decompress(packed)
            yield pickle.loads(data) if data.startswith(pickle.PROTO) else _decode_scalars(data)


def _encoded(pairs: list[Pair]) -> bytes:
    """Scalars go as a MessagePack array, which never starts as a pickle does. Pickle is several
    times slower, since it looks for objects that it has met before."""
    if _SCALARS.issuperset(map(type, chain.from_iterable(pairs))):
        with suppress(OverflowError, UnicodeEncodeError):
            return _encode_scalars(pairs)
    try:
        return pickle.dumps(pairs, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError) as error:
        raise BadJob(f"Keys and values must be things that pickle can save: {error}") from None


def _signature(key: bytes, url: str, offset: int, packed: bytes | memoryview) -> bytes:
    signing = hmac.new(key, f"{url}\0{offset}\0".encode(errors="replace"), "sha256")
    signing.update(packed)
    return signing.digest()
