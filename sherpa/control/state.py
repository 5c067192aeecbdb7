"""Where a controller keeps its catalog, and how it knows that it is the one to."""

from collections.abc import Callable
from typing import NoReturn, Protocol

from sherpa.control.catalog import Catalog
from sherpa.model.errors import CannotStart


class State(Protocol):
    async def lead(self, on_waiting: Callable[[], object]) -> None:
        """Returns once this controller leads. It calls `on_waiting` if that is not at once."""

    async def keep_leading(self) -> NoReturn:
        """Must run from then on. Raises `Deposed` once another may have taken over."""

    def may_serve(self) -> bool:
        """Whether it is certain, at this instant, that no other leads."""

    async def load(self) -> Catalog | None: ...

    async def save(self, catalog: Catalog) -> None:
        """One at a time. After `DiskFull` nothing was saved; after `Deposed`, it may have been."""

    async def resign(self) -> None:
        """Lets another lead at once."""


def check_region(found: str, wanted: str, where: object) -> None:
    if found != wanted:
        raise CannotStart(
            f"{where} holds the catalog of region {found}, and this controller is of {wanted}. "
            "Correct its region, or give each region a place of its own."
        )
