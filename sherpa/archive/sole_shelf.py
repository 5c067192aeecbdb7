"""The shelf of an archiver that may be frozen, and replaced, in the middle of any call.

It looks at its term between writing a draft and renaming it, and its successor deletes every draft
before it reads anything. So a rename either comes before all that the successor sees, or fails.

A removal can come late, and does no harm. It was decided within the term, and what an archiver has
stopped listing, no later one lists again.
"""

from collections.abc import Callable
from threading import Lock

from sherpa.archive.shelf import DRAFT, UrlShelf
from sherpa.dfs.client.places import Places


class SoleShelf(UrlShelf):
    def __init__(self, places: Places, url: str, is_term_over: Callable[[], bool]) -> None:
        super().__init__(places, url)
        self._is_term_over = is_term_over
        self._fencing, self._has_fenced = Lock(), False

    def sizes(self, folder: str) -> dict[str, int]:
        self._fence()
        return super().sizes(folder)

    def remove(self, name: str) -> None:
        self._check_term()
        super().remove(name)

    def _rename(self, draft: str, path: str) -> None:
        self._check_term()
        super()._rename(draft, path)

    def _check_term(self) -> None:
        if self._is_term_over():
            raise OSError("Another archiver may have taken over.")

    def _fence(self) -> None:
        """A snapshot's drafts can stay: it is never listed, and its folder is removed whole."""
        with self._fencing:
            if not self._has_fenced:
                for folder in "contents", *(f"logs/{unit}" for unit in self._listing("logs")):
                    for name in self._listing(folder):
                        if name.endswith(DRAFT):
                            self.remove(f"{folder}/{name}")
                self._has_fenced = True
