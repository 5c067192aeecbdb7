"""A catalog as keys and values: parts that each fit a request, and a head that names them."""

import lz4.frame
import msgspec

from sherpa.control.catalog import Catalog
from sherpa.control.state import check_region
from sherpa.model.errors import CannotStart
from sherpa.model.limits import KIB
from sherpa.runtime.environments import unknown_format

FORMAT_VERSION = 1
PART_BYTES = 512 * KIB


class _Versioned(msgspec.Struct):
    format: int


class Head(_Versioned):
    region: str
    save: str  # sorts after every earlier one
    parts: int


class Layout:
    def __init__(self, prefix: str, region: str) -> None:
        root = prefix.rstrip("/").encode()
        self.leader, self.head, self.parts = root + b"/leader", root + b"/head", root + b"/parts/"
        self._region = region
        self._where = f"The prefix {prefix} in etcd"

    def part(self, head: Head, number: int) -> bytes:
        return b"%b%b/%04d" % (self.parts, head.save.encode(), number)

    def new_head(self, term: int, count: int, parts: int) -> Head:
        return Head(FORMAT_VERSION, self._region, f"{term:020}-{count:020}", parts)

    def checked_head(self, value: bytes) -> Head:
        try:
            if (found := msgspec.json.decode(value, type=_Versioned).format) != FORMAT_VERSION:
                raise CannotStart(unknown_format(self._where, found, FORMAT_VERSION))
            head = msgspec.json.decode(value, type=Head)
        except msgspec.DecodeError:
            raise CannotStart(f"{self._where} is not Sherpa's. Choose another.") from None
        check_region(head.region, self._region, self._where)
        return head

    def joined(self, parts: list[bytes]) -> Catalog:
        try:
            return msgspec.msgpack.decode(lz4.frame.decompress(b"".join(parts)), type=Catalog)
        except (RuntimeError, msgspec.DecodeError) as error:
            raise CannotStart(
                f"{self._where} holds a damaged catalog ({error}). Restore etcd from a snapshot."
            ) from None


def split(catalog: Catalog) -> list[bytes]:
    whole = lz4.frame.compress(msgspec.msgpack.encode(catalog), content_checksum=True)
    return [whole[at : at + PART_BYTES] for at in range(0, len(whole), PART_BYTES)]
