"""From a URL to a file system."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import fsspec
from fsspec.core import split_protocol

from sherpa.client.trust import chosen_ca_file
from sherpa.model.errors import BadRequest


@dataclass(frozen=True)
class Places:
    cluster_url: str | None = None  # several, with commas
    token: str | None = field(default=None, repr=False)
    near: str | None = None  # the datanode beside this process
    ca_file: str | None = None

    def find(self, url: str) -> tuple[Any, str]:
        """The file system, and the path in it."""
        protocol, _ = split_protocol(url)
        if protocol is None:
            return fsspec.filesystem("file", auto_mkdir=True), str(Path(url).absolute())
        if protocol == "webhdfs":
            from sherpa.dfs.client.hdfs import CheckedWebHdfs  # needs `requests`

            fs = CheckedWebHdfs(**CheckedWebHdfs._get_kwargs_from_urls(url))
            return fs, fs._strip_protocol(url).rstrip("/") or "/"
        options: dict[str, Any] = {"auto_mkdir": True} if is_local(url) else {}
        if protocol == "dfs":
            options = {"cluster": self.cluster_url, "token": self.token, "near": self.near}
            options["ca_file"] = self.ca_file
        try:
            found: tuple[Any, str] = fsspec.core.url_to_fs(url, **options)
        except (ValueError, ImportError) as error:
            raise BadRequest(f"Cannot open {url}: {error}") from None
        return found

    def open(self, url: str, mode: str, **options: Any) -> Any:
        fs, path = self.find(url)
        return fs.open(path, mode, **options)


def from_environment(cluster_url: str | None) -> Places:
    """Spelled out, since a worker's environment is not ours."""
    url, token = cluster_url or os.environ.get("SHERPA_URL"), os.environ.get("SHERPA_TOKEN")
    return Places(url, token, ca_file=chosen_ca_file(None))


def is_local(url: str) -> bool:
    return split_protocol(url)[0] in (None, "file", "local")


def url_beside(url: str, path: str) -> str:
    """The URL of another path in the same file system."""
    protocol, rest = split_protocol(url)
    if protocol is None:
        return path
    # Some file systems' paths start with their host or bucket, and others' do not.
    has_host = path.startswith("/") and protocol not in ("dfs", "memory")
    authority = rest.partition("/")[0] if has_host else ""
    return f"{protocol}://{authority}{path}"


def without_password(url: str) -> str:
    return re.sub(r"(://[^/:@]*):[^/]*@", r"\1@", url)
