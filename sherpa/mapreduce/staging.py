"""A job's output. It is built beside its place and renamed into it, so it is whole or absent."""

import posixpath
from contextlib import suppress
from pathlib import Path

import msgspec

from sherpa.dfs.client.places import Places, is_local, url_beside
from sherpa.mapreduce import manifests
from sherpa.mapreduce.errors import BadJob, JobFailed
from sherpa.runtime.disk import sync_path


class Staging:
    def __init__(self, places: Places, output_url: str, job_id: str) -> None:
        self._places, self._output_url = places, output_url
        self._fs, self._output = places.find(output_url)
        self._folder = posixpath.join(posixpath.dirname(self._output), f"_job-{job_id}")
        self.url = url_beside(output_url, self._folder)
        if self._fs.exists(self._output):
            raise BadJob(f"The output {output_url} exists. Delete it, or name another.")

    def begin(self) -> None:
        self._fs.makedirs(f"{self._folder}/output", exist_ok=True)

    def commit(self, parts: dict[str, str], **source: str) -> None:
        """`parts` are the winning attempts' URLs, by the names that they are to have."""
        built = f"{self._folder}/output"
        for name, url in parts.items():
            self._move(self._places.find(url)[1], f"{built}/{name}")
        if is_local(self.url):  # or a power cut could leave _SUCCESS beside empty parts
            for path in *Path(built).iterdir(), Path(built):
                sync_path(path)
        manifest = manifests.Manifest(manifests.sizes_in(self._fs, built), source)
        self._fs.pipe_file(f"{built}/{manifests.NAME}", msgspec.json.encode(manifest))
        if self._fs.exists(self._output):
            raise JobFailed(f"{self._output_url} was created by something else while the job ran.")
        self._move(built, self._output, recursive=True)

    def clear(self) -> None:
        discard_tree(self._places, self.url)

    def _move(self, source: str, to: str, **options: bool) -> None:
        if is_local(self.url):
            Path(source).rename(to)  # fsspec's would move it into a directory that is there
        else:
            self._fs.mv(source, to, **options)


def discard_tree(places: Places, url: str) -> None:
    """When work ends, a failure to tidy up must not hide how it ended."""
    with suppress(OSError):
        remove_tree(places, url)


def remove_tree(places: Places, url: str) -> None:
    fs, path = places.find(url)
    with suppress(FileNotFoundError):
        fs.rm(path, recursive=True)
