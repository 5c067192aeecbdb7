"""Who is asking, and whether they may.

HTTP clients drop their Authorization header at a redirect, so a redirect carries a ticket instead:
the token's digest, signed for one path. It ends with the token.
"""

import hmac
from collections.abc import Callable
from typing import Protocol

from sherpa.dfs.calls import Caller
from sherpa.model.errors import Unauthenticated
from sherpa.model.paths import Path, shown
from sherpa.model.tokens import SECRET_PREFIX, Right, Token

_TICKET_SECONDS = 24 * 3600  # fsspec's WebHDFS client writes a whole file to one URL


class Tokens(Protocol):
    async def identify(self, headers: dict[bytes, bytes]) -> Token: ...
    def find(self, digest: bytes) -> Token: ...


class Access:
    def __init__(self, tokens: Tokens | None, secret: bytes, wall_ns: Callable[[], int]) -> None:
        self._tokens = tokens
        self._secret = secret
        self._wall_ns = wall_ns

    async def identify(self, caller: Caller) -> Token | None:
        """None if the cluster needs no tokens."""
        if self._tokens is None:
            return None
        header = caller.authorization
        # Without Kerberos, a user's name is all that Hadoop's client will send.
        if header is None and caller.user and caller.user.startswith(SECRET_PREFIX):
            header = b"Bearer " + caller.user.encode()
        return await self._tokens.identify({b"authorization": header} if header else {})

    async def admit(
        self, caller: Caller, right: Right, path: Path, lease: int | None = None
    ) -> Token | None:
        """For a request that came to a datanode."""
        if self._tokens is None or caller.ticket is None:
            token = await self.identify(caller)
        else:
            claim, _, signature = caller.ticket.rpartition(".")
            if not hmac.compare_digest(
                signature.encode(), self._sign(claim, right, path, lease).encode()
            ):
                raise Unauthenticated("The ticket is not for this call. Ask the namenode again.")
            digest, _, deadline = claim.partition(".")
            if self._wall_ns() / 1e9 > int(deadline):
                raise Unauthenticated("The ticket has expired. Ask the namenode again.")
            token = self._tokens.find(bytes.fromhex(digest))
        require(token, path, right)
        return token

    def ticket(self, token: Token, right: Right, path: Path, lease: int | None = None) -> str:
        claim = f"{token.digest.hex()}.{self._wall_ns() // 10**9 + _TICKET_SECONDS}"
        return f"{claim}.{self._sign(claim, right, path, lease)}"

    def _sign(self, claim: str, right: Right, path: Path, lease: int | None = None) -> str:
        signed = f"ticket\0{right}\0{shown(path)}\0{lease}\0{claim}"
        return hmac.digest(self._secret, signed.encode(), "sha256").hex()


def require(token: Token | None, path: Path, *any_of: Right) -> None:
    if token is not None:
        token.require_at(path, *any_of)


def owner_of(token: Token | None, caller: Caller) -> str:
    if token is not None:
        return token.name
    return caller.user if caller.user and not caller.user.startswith(SECRET_PREFIX) else "sherpa"
