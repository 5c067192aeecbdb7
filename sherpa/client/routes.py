"""The SDK's copy of a table's shard map. Any unit routes any key, so a stale copy is only slow."""

from bisect import bisect_right

import msgspec

from sherpa.client.exchanges import Origin
from sherpa.model.keys import place_of
from sherpa.model.replies import RouteList


class Routes:
    def __init__(self, reply: bytes) -> None:
        listing = msgspec.json.decode(reply, type=RouteList)
        # A unit's port can pass to another cluster, which must refuse what was meant for this one.
        self.header = b"sherpa-cluster: %b\r\n" % listing.cluster.encode()
        self._hashed = listing.kind == "hash"
        self._starts = [bytes.fromhex(route.start) for route in listing.routes]
        self._owners = [Origin.of(route.url) for route in listing.routes]
        self.avoided: set[Origin] = set()

    def owner(self, key: bytes) -> Origin | None:
        owner = self._owners[bisect_right(self._starts, place_of(key, self._hashed)) - 1]
        return None if owner in self.avoided else owner
