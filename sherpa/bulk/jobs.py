"""table://NAME as a job's input or output: an export before its tasks, and a load after them."""

from contextlib import suppress
from dataclasses import dataclass

from sherpa.bulk.rows import BadFile
from sherpa.bulk.stored import patient_client
from sherpa.dfs.client.places import Places
from sherpa.mapreduce.bridges import OnTurn
from sherpa.model.errors import TableNotFound

_SCHEME = "table://"


@dataclass(frozen=True)
class TableBridge:
    """It imports late, since most jobs never cross it."""

    places: Places

    def handles(self, url: str) -> bool:
        return url.startswith(_SCHEME)

    def check(self, url: str) -> None:
        with patient_client(self.places) as db, suppress(TableNotFound):
            db.table(url.removeprefix(_SCHEME)).describe()

    def fetch(self, url: str, folder_url: str, on_turn: OnTurn) -> None:
        from sherpa.bulk.exporter import export_records

        with patient_client(self.places) as db:
            table = db.table(url.removeprefix(_SCHEME))
            export_records(table, self.places, folder_url, "jsonl", lambda *_: on_turn())

    def deliver(self, folder_url: str, url: str, on_turn: OnTurn) -> dict[str, int]:
        from sherpa.bulk.loading.inputs import Input
        from sherpa.bulk.loading.loader import Load, load_records

        load, source = Load(url.removeprefix(_SCHEME)), Input(self.places, folder_url)
        try:
            with patient_client(self.places) as db:
                summary = load_records(db, load, source, lambda *_: on_turn())
        except BadFile as error:
            raise BadFile(f"`sherpa load` refuses the job's output. {error}") from None
        return {"records written": summary.written, "records unchanged": summary.unchanged}
