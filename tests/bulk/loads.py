"""Loads and exports in the test's own process, against a real cluster."""

import json

import pytest

from sherpa.bulk.loading.inputs import Input
from sherpa.bulk.loading.loader import Load, load_records
from sherpa.bulk.readers import ReadOptions
from sherpa.bulk.stored import pages_of
from sherpa.bulk.template import KeyTemplate
from sherpa.dfs.client.places import Places
from sherpa.model.errors import BadRequest


def load(db, name, url, key=None, gives_way=False, **options):
    source = Input(Places(), str(url), ReadOptions(key and KeyTemplate(key)))
    return load_records(db, Load(name, gives_way=gives_way, **options), source)


def refused(db, name, url, **options):
    with pytest.raises(BadRequest) as caught:
        load(db, name, url, **options)
    return str(caught.value)


def stored(db, name):
    """Each key's fields, as the text that the store holds."""
    return {r.key: bytes(r.fields).decode() for page in pages_of(db.table(name)) for r in page}


def lines(records):
    return "".join(f'{{"key":{json.dumps(k)},"fields":{v}}}\n' for k, v in records.items())


def numbered(count, value=0):
    """In no order."""
    return {f"k{n * 7919 % count:06}": f'{{"n":{n},"v":{value}}}' for n in range(count)}


def saved(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
