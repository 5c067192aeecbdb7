"""Which namenode is the primary. The cluster knows, and is asked again when that one fails."""

from contextlib import closing
from functools import cached_property, partial

from sherpa.client.blocking import Client
from sherpa.client.fronts import Urls
from sherpa.client.trust import CaFile, chosen_ca_file
from sherpa.dfs.client.failures import failure
from sherpa.model.errors import NotFound, SherpaError


class Finder:
    def __init__(self, urls: Urls, token: str, ca_file: CaFile) -> None:
        self.ca_file = chosen_ca_file(ca_file)
        self._client_of = partial(Client, token=token, ca_file=self.ca_file, direct=False)
        self._client = partial(self._client_of, urls)
        self._found: str | None = None
        self._is_doubted = False

    @cached_property
    def _cluster(self) -> Client:
        """It is kept, to remember which of its URLs answers. Our caller does the retrying."""
        return self._client(retry_seconds=0)

    @property
    def cluster_url(self) -> str:
        return self._cluster.url

    def namenode_url(self) -> str:
        if self._found is None or self._is_doubted:
            self._is_doubted = False
            try:
                with closing(self._cluster if self._found else self._client()) as cluster:
                    named = cluster.dfs_url()
                if "," in named:  # another region's namenodes, of which only the primary answers
                    self.check_private(named)
                    with closing(self._client_of(named, retry_seconds=0)) as namenodes:
                        named = namenodes.dfs_url()
            except SherpaError as error:
                if self._found:  # the namenode may be back before the cluster is
                    return self._found
                # That there is no DFS must not pass for an absent file.
                raise failure(
                    "" if isinstance(error, NotFound) else error.code, str(error)
                ) from None
            self.check_private(named)
            self._found = named
        return self._found

    def doubt(self) -> None:
        self._is_doubted = True

    def check_private(self, url: str) -> None:
        if self.cluster_url.startswith("https:") and not url.startswith("https:"):
            server = "/".join(url.split("/")[:3])  # the rest may hold a ticket
            raise failure(
                "", f"The cluster uses TLS, but named {server}. Give that server TLS too."
            )
