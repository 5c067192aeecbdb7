"""Learning who sent a request, in a cluster that needs tokens."""

from sherpa.api.rates import Rates
from sherpa.model.errors import Unauthenticated
from sherpa.model.tokens import EVERYTHING, NOBODY, Token, digest_of
from sherpa.router.directory import Directory


class UnknownToken(Unauthenticated):
    def __init__(self) -> None:
        super().__init__("The token is wrong, or has been revoked.")


class Gate:
    def __init__(self, directory: Directory, own_secret: str) -> None:
        """`own_secret` is the token of the region's own processes."""
        self.directory = directory
        self.rates = Rates(directory.controller)
        self._own = Token("sherpa", digest_of(own_secret.encode()), EVERYTHING)

    def admit(self, headers: dict[bytes, bytes]) -> Token:
        if (header := headers.get(b"authorization")) is None:
            return NOBODY
        scheme, _, secret = header.partition(b" ")
        if scheme.lower() != b"bearer":
            raise Unauthenticated("Send the token as 'Authorization: Bearer TOKEN'.")
        token = self.find(digest_of(secret.strip()))
        if token.rate:
            self.rates.admit(token, token.rate)
        return token

    async def identify(self, headers: dict[bytes, bytes]) -> Token:
        try:
            return self.admit(headers)
        except UnknownToken:  # it may have been made a moment ago
            await self.directory.refresh_if_possible()
            return self.admit(headers)

    def find(self, digest: bytes) -> Token:
        if token := self.directory.atlas.tokens.get(digest):
            return token
        if digest == self._own.digest:
            return self._own
        raise UnknownToken
