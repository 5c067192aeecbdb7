"""The addresses that a client was given. It stays with one for as long as that answers."""

import os
from collections.abc import Container, Sequence

from sherpa.client.exchanges import Origin
from sherpa.model.errors import BadRequest

DEFAULT_URL = "http://127.0.0.1:4080"

type Urls = str | Sequence[str] | None


class Fronts:
    def __init__(self, urls: Urls) -> None:
        urls = urls or os.environ.get("SHERPA_URL") or DEFAULT_URL
        text = urls if isinstance(urls, str) else ",".join(urls)
        self.all = list(dict.fromkeys(Origin.of(url.strip()) for url in text.split(",")))
        self.current = self.all[0]
        if any(origin.tls != self.current.tls for origin in self.all):
            raise BadRequest("The URLs mix http and https. Give them all the cluster's scheme.")

    def besides(self, failed: Container[Origin]) -> Origin:
        """Other calls move `current` too, and must not lead this one back to where it failed."""
        if self.current not in failed:
            return self.current
        return next((origin for origin in self.all if origin not in failed), self.current)

    def leave(self, origin: Origin) -> None:
        if origin == self.current:
            self.current = self.all[(self.all.index(origin) + 1) % len(self.all)]

    def __str__(self) -> str:
        return ",".join(map(str, self.all))
