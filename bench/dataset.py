"""The records that every system is loaded with."""

from base64 import urlsafe_b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

TABLE = "records"
FIELDS = tuple(f"field{number}" for number in range(10))
VALUE_BYTES = 100
# Keys are numbers of one width, stored as text: pgbench can make and compare only numbers.
FIRST_KEY = 1_000_000_000
BATCH_RECORDS = 1000

type Record = tuple[str, dict[str, str]]


def key_at(index: int) -> str:
    return str(FIRST_KEY + index)


def random_text(random: Random, length: int) -> str:
    """Text without repeats to compress, that needs no escaping in JSON or COPY."""
    return urlsafe_b64encode(random.randbytes(length))[:length].decode()


@dataclass(frozen=True)
class Dataset:
    records: int
    seed: int
    value_bytes: int = VALUE_BYTES

    def updates(self, count: int, seed: int) -> Iterator[list[Record]]:
        """Batches that each give one field of a record a new value."""
        random = Random(seed)
        for start in range(0, count, BATCH_RECORDS):
            yield [
                (
                    key_at(random.randrange(self.records)),
                    {random.choice(FIELDS): random_text(random, self.value_bytes)},
                )
                for _ in range(min(BATCH_RECORDS, count - start))
            ]

    def batches(self, size: int = BATCH_RECORDS) -> Iterator[list[Record]]:
        random = Random(self.seed)
        for start in range(0, self.records, size):
            yield [
                (key_at(index), {name: random_text(random, self.value_bytes) for name in FIELDS})
                for index in range(start, min(start + size, self.records))
            ]
