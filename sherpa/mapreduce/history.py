"""The job history: a file for each job. Its file system being down never holds a job up."""

import logging
import re
import secrets
import time
from contextlib import suppress
from datetime import UTC, datetime
from threading import Event, Thread
from typing import Self

import msgspec

from sherpa.dfs.client.places import Places
from sherpa.mapreduce.records import JobRecord
from sherpa.model.errors import Conflict, NotFound, excerpt

DEFAULT_URL = "dfs:///jobs"
_KEPT_JOBS = 1000
_SAVE_SECONDS = 1.0
_LAST_SAVE_SECONDS = 5.0
_LOST_SECONDS = 60.0
ID_PATTERN = r"\d{8}-\d{6}-[0-9a-f]{6}"

logger = logging.getLogger(__name__)


def new_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


class History:
    def __init__(self, places: Places, url: str) -> None:
        self.url = url
        self._fs, self._folder = places.find(url)

    def ids(self) -> list[str]:
        """The newest first."""
        with suppress(FileNotFoundError):
            names = self._fs.ls(self._folder, detail=False)
            found = (re.search(rf"({ID_PATTERN})\.json$", name) for name in names)
            return sorted((each[1] for each in found if each), reverse=True)
        return []

    def get(self, job_id: str) -> JobRecord:
        with suppress(FileNotFoundError):
            if re.fullmatch(ID_PATTERN, job_id):
                record = msgspec.json.decode(self._fs.cat_file(self._path(job_id)), type=JobRecord)
                if record.state == "running" and time.time() > record.updated + _LOST_SECONDS:
                    record.state = "lost"
                return record
        raise NotFound(f"There is no job {excerpt(job_id)} in {self.url}.")

    def save(self, record: JobRecord) -> None:
        with self._fs.open(self._path(record.id), "wb", autocommit=False) as file:
            file.write(msgspec.json.encode(record))
        file.commit()  # so that no reader sees a part

    def ask_to_stop(self, job_id: str) -> None:
        if (state := self.get(job_id).state) != "running":
            raise Conflict(f"Job {job_id} is not running. Its state is: {state}.")
        self._fs.pipe_file(self._path(job_id, "kill"), b"")

    def is_asked_to_stop(self, job_id: str) -> bool:
        return bool(self._fs.exists(self._path(job_id, "kill")))

    def forget_oldest(self) -> None:
        for job_id in self.ids()[_KEPT_JOBS:]:
            for suffix in "kill", "json":
                with suppress(FileNotFoundError):
                    self._fs.rm_file(self._path(job_id, suffix))

    def _path(self, job_id: str, suffix: str = "json") -> str:
        return f"{self._folder}/{job_id}.{suffix}"


class Chronicler:
    """Saves a running job's record from a thread, and looks out for `sherpa mr kill`."""

    def __init__(self, history: History, record: JobRecord) -> None:
        self._history, self._record = history, record
        self._ended = Event()
        self._thread = Thread(target=self._run, daemon=True)
        self._has_complained = False
        self.stop_wanted = False

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join(_LAST_SAVE_SECONDS)

    def _run(self) -> None:
        while not self._ended.is_set():
            self._save()
            self._ended.wait(_SAVE_SECONDS)
        self._save()
        with suppress(OSError):
            self._history.forget_oldest()

    def _save(self) -> None:
        self._record.updated = time.time()
        try:
            self._history.save(self._record)
            self.stop_wanted = self._history.is_asked_to_stop(self._record.id)
        except OSError as error:
            if not self._has_complained:
                cause = error.strerror or error
                logger.warning(
                    "The job runs, but is not listed in %s: %s", self._history.url, cause
                )
            self._has_complained = True
