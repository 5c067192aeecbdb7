"""Where a unit's region stands among the others. It changes only by log entries."""

import msgspec

from sherpa.model.atlas import Atlas, Region
from sherpa.model.errors import NotYet, Unavailable
from sherpa.model.records import master_label
from sherpa.model.stamps import Stamp


class SavedStanding(msgspec.Struct, array_like=True):
    atlas: Atlas | None = None
    horizons: dict[int, Stamp] = {}


class Standing:
    def __init__(self, region_name: str, saved: SavedStanding) -> None:
        self._name = region_name
        self.horizons = dict(saved.horizons)
        self._set(saved.atlas or Atlas(-1, {1: Region(1, region_name)}))

    def saved(self) -> SavedStanding:
        return SavedStanding(self.atlas, dict(self.horizons))

    def horizon(self, table_id: int) -> Stamp:
        return self.horizons.get(table_id, b"")

    def withheld(self) -> dict[int, str]:
        """The tables that clients may not use here, each with the reason."""
        if self.region.state == "active":
            return {}
        state = (
            "was evicted, and needs `sherpa region rejoin`" if self.region.fenced else "is joining"
        )
        return dict.fromkeys(self.shared, f"Region {self._name} {state}. Use another meanwhile.")

    def check_sender(self, region_id: int, table_id: int) -> None:
        """The fence."""
        if region_id not in self.atlas.regions or table_id not in self.shared:
            raise NotYet(f"Region {self._name} has yet to learn of the table or its regions.")
        for region in self.atlas.regions[region_id], self.region:
            if region.fenced:
                raise Unavailable(f"Region {region.name} has been evicted.")

    def adopt(self, atlas: Atlas) -> None:
        if atlas.version > self.atlas.version:
            same_life = atlas.named(self._name).id == self.region.id
            self.horizons = {
                t: h for t, h in self.horizons.items() if same_life and t in atlas.tables
            }
            self._set(atlas)

    def raise_horizons(self, horizons: dict[int, Stamp]) -> None:
        for table_id in horizons.keys() & self.shared.keys():
            self.horizons[table_id] = max(horizons[table_id], self.horizon(table_id))

    def _set(self, atlas: Atlas) -> None:
        self.atlas = atlas
        self.region = atlas.named(self._name)
        self.shared = atlas.held_by(self.region)
        lives = {region.id for region in atlas.regions.values() if region.name == self._name}
        self.copies = {table: min(lives & set(p.regions)) for table, p in self.shared.items()}
        self.labels = {region.id: master_label(region.name) for region in atlas.regions.values()}
