"""Serving a call whose items already name their places, as those from other regions do."""

from operator import attrgetter

import msgspec

from sherpa.model.errors import ErrorBody, SherpaError
from sherpa.model.keys import TABLE_ID_BYTES
from sherpa.router.directory import Directory
from sherpa.router.scatter import by_place
from sherpa.storage.absorbing import key_of_arrival
from sherpa.storage.calls import GetMany, WriteMany
from sherpa.storage.region_calls import Absorb

_ERROR = b'{"error":'
_place = attrgetter("place")
_decode_error = msgspec.json.Decoder(ErrorBody).decode


async def serve(directory: Directory, call: GetMany | WriteMany | Absorb) -> list[bytes]:
    match call:
        case GetMany(gets):
            return await by_place(directory, gets[0].table, gets, _place, GetMany)
        case WriteMany(writes, asker):
            return await by_place(
                directory, writes[0].table, writes, _place, lambda some: WriteMany(some, asker)
            )
        case Absorb(sender, table, arrivals):
            return await by_place(
                directory,
                table,
                arrivals,
                lambda arrival: key_of_arrival(arrival)[TABLE_ID_BYTES:],
                lambda some: Absorb(sender, table, some),
            )


def error_in(result: bytes) -> SherpaError | None:
    return _decode_error(result).error.to_error() if result.startswith(_ERROR) else None


def raise_any(results: list[bytes]) -> None:
    if error := next(filter(None, map(error_in, results)), None):
        raise error
