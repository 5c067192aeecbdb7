"""A request's body, read a piece at a time, however it is framed."""

import asyncio
import re

from sherpa.model import limits
from sherpa.model.errors import BadRequest, RequestTimeout

_chunk_size = re.compile(rb"([0-9A-Fa-f]{1,15})[ \t]*(;[^\r\n]*)?\r\n").fullmatch
_TRAILERS = 100


class Body:
    def __init__(
        self,
        headers: dict[bytes, bytes],
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self._reader, self._writer = reader, writer
        coding = headers.get(b"transfer-encoding")
        if coding is not None and coding.lower().strip() != b"chunked":
            raise BadRequest("The only Transfer-Encoding is chunked.")
        self._more_chunks = coding is not None
        self._left = int(headers.get(b"content-length", 0))  # of the body, or of this chunk
        self.withheld = headers.get(b"expect", b"").lower() == b"100-continue" and not self.ended
        self.broken = False

    @property
    def ended(self) -> bool:
        return not (self._left or self._more_chunks)

    async def read(self, size: int) -> bytes:
        """Fewer bytes only at the end. A body that is cut short raises."""
        if self.withheld:
            self.withheld = False
            self._writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        pieces = []
        self.broken = True
        try:
            while size and not self.ended:
                async with asyncio.timeout(limits.TRANSFER_STALLED_SECONDS):
                    pieces.append(await self._next_piece(size))
                size -= len(pieces[-1])
        except TimeoutError:
            raise RequestTimeout("The body stopped arriving.") from None
        except asyncio.IncompleteReadError, asyncio.LimitOverrunError, OSError:
            raise BadRequest("The body was cut short.") from None
        self.broken = False
        return b"".join(pieces)

    async def _next_piece(self, size: int) -> bytes:
        if not self._left:
            await self._start_chunk()
            if self.ended:
                return b""
        if not (piece := await self._reader.read(min(size, self._left))):
            raise asyncio.IncompleteReadError(b"", size)
        self._left -= len(piece)
        if self._more_chunks and not self._left and await self._reader.readexactly(2) != b"\r\n":
            raise _bad_chunk()
        return piece

    async def _start_chunk(self) -> None:
        if not (size := _chunk_size(await self._reader.readuntil(b"\r\n"))):
            raise _bad_chunk()
        self._left = int(size[1], 16)
        if not self._left:
            for _ in range(_TRAILERS):
                if await self._reader.readuntil(b"\r\n") == b"\r\n":
                    self._more_chunks = False
                    return
            raise _bad_chunk()


def _bad_chunk() -> BadRequest:
    return BadRequest("The body is not valid chunked encoding.")
