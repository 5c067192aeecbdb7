"""Both passes of an import over bytes in memory, with no cluster."""

import io
import zipfile
from itertools import compress
from types import SimpleNamespace

import pytest

from sherpa.bulk.check import Policy, check, refusal
from sherpa.bulk.key_advice import KeyAdvice
from sherpa.bulk.readers import ReadOptions, open_reader
from sherpa.bulk.source import Source
from sherpa.bulk.template import KeyTemplate
from sherpa.model.errors import BadRequest

STRICT = Policy()
LENIENT = Policy(bad_rows="skip", repeats="last")


def read(data, name="f.csv", key="id", policy=STRICT, ordered=False, source=None, **options):
    """`.records` maps each key to its fields' JSON, as text."""
    data = data.encode() if isinstance(data, str) else data
    template = KeyTemplate(key) if key else None
    opened = Source(io.BytesIO(data), name, **(source or {}))
    reader = open_reader(opened, ReadOptions(template, **options))
    advice = KeyAdvice(template and template.parts, ordered)
    findings = check(reader, policy, advice, lambda: None)
    if refused := refusal(findings, policy):
        raise refused
    rows = [row for batch in reader.read() for row in batch.rows]
    assert len(rows) == len(findings.wanted)
    return SimpleNamespace(
        records={row.key: row.fields.decode() for row in compress(rows, findings.wanted)},
        types=reader.types(),
        notes="\n".join(reader.notes() + advice.notes()),
        problems=findings.problems,
    )


def refused(*args, **options):
    with pytest.raises(BadRequest) as caught:
        read(*args, **options)
    return str(caught.value)


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return data.getvalue()
