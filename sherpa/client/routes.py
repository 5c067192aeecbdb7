"""The SDK's copies of shard maps. Any unit routes any key, so a stale copy is only slow."""

from bisect import bisect_right
from time import monotonic

import msgspec

from sherpa.client.exchanges import Origin
from sherpa.model.keys import place_of
from sherpa.model.replies import RouteList

_FRESH_SECONDS = 10.0
_DOUBTED_SECONDS = 0.5  # while a map names a server that failed, whose standby may soon take over
_AVOIDED_SECONDS = 10.0


class Routes:
    def __init__(self, reply: bytes, needs_tls: bool) -> None:
        listing = msgspec.json.decode(reply, type=RouteList)
        # A unit's port can pass to another cluster, which must refuse what was meant for this one.
        self.header = b"sherpa-cluster: %b\r\n" % listing.cluster.encode()
        self._hashed = listing.kind == "hash"
        self._starts = [bytes.fromhex(route.start) for route in listing.routes]
        named = {url: Origin.of(url) for url in {route.url for route in listing.routes}}
        # What was meant for https, the token above all, never goes in the clear.
        usable = {url: origin for url, origin in named.items() if origin.tls or not needs_tls}
        self._owners = [usable.get(route.url) for route in listing.routes]

    def owner(self, key: bytes) -> Origin | None:
        return self._owners[bisect_right(self._starts, place_of(key, self._hashed)) - 1]


class Shortcuts:
    """One table's routes, and when to fetch them again."""

    def __init__(self, avoided: dict[Origin, float]) -> None:
        self.routes: Routes | None = None
        self.expiry = 0.0
        self._avoided = avoided  # until when. All of a client's tables share it

    def owner(self, key: bytes, now: float) -> Origin | None:
        owner = self.routes.owner(key) if self.routes else None
        if owner and self._avoided and owner in self._avoided:
            if now < self._avoided.get(owner, 0.0):
                self.doubt()
                return None
            self._avoided.pop(owner, None)
        return owner

    def avoid(self, origin: Origin) -> None:
        self._avoided[origin] = monotonic() + _AVOIDED_SECONDS
        self.doubt()

    def renew(self) -> None:
        self.expiry = monotonic() + _FRESH_SECONDS

    def doubt(self) -> None:
        self.expiry = min(self.expiry, monotonic() + _DOUBTED_SECONDS)
