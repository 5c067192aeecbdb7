"""A real cluster and a dict are given the same calls, and must give the same answers."""

import operator
from decimal import Decimal
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from sherpa import BadRequest, Client, ConditionFailed, Deleted, SherpaError, TableNotFound, Write
from tests.cluster import Cluster

KEYS = st.text("am/\0\U0010ffff", min_size=1, max_size=2)
BOUNDS = st.none() | KEYS
NAMES = st.sampled_from(["n", "x", 'q"é'])
VALUES = st.integers(-2, 2) | st.sampled_from([None, True, "1", 2**64 + 1, [1], {"a": {}}])
FIELD_LISTS = st.none() | st.lists(NAMES, min_size=1)
FILTERS = st.none() | st.tuples(
    NAMES, st.sampled_from(["eq", "ne", "lt", "gte"]), st.integers(-1, 1)
)
CONDITIONS = st.sampled_from([None, None, None, "absent", "exists", "current", "stale"])
DEFINITIONS = st.sampled_from(
    [
        {"kind": "hash"},
        {"kind": "hash", "shards": 7},
        {"kind": "ordered"},
        {"kind": "ordered", "split_at": ["/", "a", "a\0", "m"]},
    ]
)
CHANGES = st.dictionaries(
    NAMES,
    st.tuples(st.just("fields"), VALUES)
    | st.tuples(st.just("increment"), st.integers(-2, 2))
    | st.tuples(st.just("remove"), st.none()),
)
WRITES = st.tuples(KEYS, CONDITIONS, st.none() | st.tuples(CHANGES, st.booleans()))

_tokens = (f"token-{number}" for number in count())


def is_number(value):
    return type(value) in (int, Decimal)


def passes(fields, test):
    name, op, operand = test
    value = fields.get(name)
    if op in ("eq", "ne"):
        return (is_number(value) and value == operand) == (op == "eq")
    return is_number(value) and {"lt": operator.lt, "gte": operator.ge}[op](value, operand)


def same(left, right):
    """In Python, True == 1."""
    return repr(left) == repr(right)


class Machine(RuleBasedStateMachine):
    def __init__(self, cluster, db):
        super().__init__()
        self.cluster, self.db = cluster, db
        self.exists = False
        self.restarts = 0

    @initialize(definition=DEFINITIONS)
    def create(self, definition):
        self.table = self.db.create_table("t", **definition)
        self.exists, self.ordered = True, definition["kind"] == "ordered"
        self.records, self.versions, self.answered, self.checkpointed = {}, {}, [], {}

    def teardown(self):
        if self.exists:
            self.db.drop_table("t")

    @precondition(lambda self: len(self.records) > 3)
    @rule(definition=DEFINITIONS)
    def drop_and_create_again(self, definition):
        self.db.drop_table("t")
        with pytest.raises(TableNotFound):
            self.table.get("a")
        self.create(definition)

    @precondition(lambda self: self.versions != self.checkpointed)
    @rule()
    def checkpoint(self):
        """More than each unit's write buffer holds, so that our rows move to LMDB."""
        self.checkpointed = dict(self.versions)
        filler = self.db.create_table("filler", kind="ordered", split_at=["m"])
        filler.multiset([Write(key, {"x": "x" * 700_000}, replace=True) for key in "azaz"])

    @precondition(lambda self: len(self.records) > 5 and not self.restarts)
    @rule(unit=st.sampled_from(["local-1", "local-2"]))
    def kill(self, unit):
        self.restarts += 1
        self.cluster.kill(unit)

    @rule(spec=WRITES)
    def write(self, spec):
        write, token = self.build(*spec), next(_tokens)
        outcome = self.send(write, token)
        self.check_write(write, outcome)
        self.answered.append((write, token, outcome))

    @precondition(lambda self: self.answered)
    @rule(data=st.data())
    def write_again(self, data):
        write, token, outcome = self.answered[data.draw(st.integers(0, len(self.answered) - 1))]
        assert same(self.send(write, token), outcome)

    @rule(specs=st.lists(WRITES, max_size=12), twice=st.booleans())
    def multiset(self, specs, twice):
        writes, token = [self.build(*spec) for spec in specs], next(_tokens)
        outcomes = self.table.multiset(writes, idempotency_key=token)
        for write, outcome in zip(writes, outcomes, strict=True):
            self.check_write(write, outcome)
        if twice:
            assert same(self.table.multiset(writes, idempotency_key=token), outcomes)

    @rule(key=KEYS, fields=FIELD_LISTS, latest=st.booleans())
    def get(self, key, fields, latest):
        self.check_records([self.table.get(key, fields=fields, latest=latest)], [key], fields)

    @rule(keys=st.lists(KEYS), fields=FIELD_LISTS)
    def multiget(self, keys, fields):
        self.check_records(self.table.multiget(keys, fields=fields), keys, fields)

    @precondition(lambda self: self.ordered)
    @rule(
        bounds=st.tuples(BOUNDS, BOUNDS, BOUNDS),
        order=st.sampled_from(["asc", "desc"]),
        page_size=st.integers(1, 5),
        fields=FIELD_LISTS,
        test=FILTERS,
    )
    def ordered_scan(self, bounds, order, page_size, fields, test):
        start, end, prefix = bounds
        keys = sorted(
            (
                key
                for key in self.matching(test)
                if (start or key) <= key <= (end or key) and key.startswith(prefix or "")
            ),
            reverse=order == "desc",
        )
        found = self.scan(page_size, fields, test, start=start, end=end, prefix=prefix, order=order)
        self.check_records(found, keys, fields)

    @rule(segments=st.integers(1, 3), page_size=st.integers(1, 5), fields=FIELD_LISTS, test=FILTERS)
    def scan_in_segments(self, segments, page_size, fields, test):
        found = [
            record
            for segment in range(segments)
            for record in self.scan(page_size, fields, test, segment=segment, segments=segments)
        ]
        found.sort(key=lambda record: record.key)
        self.check_records(found, sorted(self.matching(test)), fields)

    @rule()
    def count(self):
        assert sum(shard.records for shard in self.table.shards()) == len(self.records)

    def scan(self, page_size, fields, test, **where):
        as_json = test and {test[0]: {test[1]: test[2]}}
        return list(self.table.scan(page_size=page_size, fields=fields, filter=as_json, **where))

    def matching(self, test):
        return [key for key, fields in self.records.items() if not test or passes(fields, test)]

    def build(self, key, condition, change):
        write = Write(key, delete=change is None, if_exists=condition == "exists")
        write.if_absent = condition == "absent" and not write.delete
        write.if_version = {"current": self.versions.get(key, "0"), "stale": "0"}.get(condition)
        if change:
            changes, write.replace = change
            write.fields, write.increment, removed = (
                {name: value for name, (how, value) in changes.items() if how == member}
                for member in ("fields", "increment", "remove")
            )
            write.remove = list(removed)
        return write

    def send(self, write, token):
        when = {"if_version": write.if_version, "if_exists": write.if_exists}
        try:
            if write.delete:
                return self.table.delete(write.key, idempotency_key=token, **when)
            return self.table.set(
                *(write.key, write.fields),
                remove=write.remove,
                increment=write.increment,
                replace=write.replace,
                if_absent=write.if_absent,
                idempotency_key=token,
                **when,
            )
        except SherpaError as refusal:
            return refusal

    def check_write(self, write, outcome):
        key, before = write.key, self.records.get(write.key)
        current = None if before is None else self.versions[key]
        if (
            (write.if_absent and current)
            or (write.if_exists and not current)
            or write.if_version not in (None, current)
        ):
            assert (type(outcome), outcome.version) == (ConditionFailed, current)
            return
        if write.delete:
            assert outcome == Deleted(key, bool(current), current and outcome.version)
            self.records.pop(key, None)
        else:
            kept = {} if write.replace else before or {}
            if not all(is_number(kept.get(name, 0)) for name in write.increment):
                assert type(outcome) is BadRequest
                return
            sums = {name: kept.get(name, 0) + amount for name, amount in write.increment.items()}
            assert (outcome.key, outcome.fields) == (key, sums)
            merged = kept | write.fields | sums
            self.records[key] = {n: value for n, value in merged.items() if n not in write.remove}
        if outcome.version:
            assert outcome.version > self.versions.get(key, "")
            self.versions[key] = outcome.version

    def check_records(self, found, keys, names):
        for record, key in zip(found, keys, strict=True):
            if key not in self.records:
                assert record is None
                continue
            fields = {n: value for n, value in self.records[key].items() if n in (names or [n])}
            assert (record.key, record.version) == (key, self.versions[key])
            assert same(sorted(record.fields.items()), sorted(fields.items()))


@pytest.mark.parametrize("through", ["the owner", "a lone router"])
def test_the_store_agrees_with_a_dict(tmp_path, through):
    direct = through == "the owner"
    small = "--write-buffer=1", "--log-retention=8"  # or the logs keep 2 GiB of filler
    with (
        Cluster(tmp_path, *small, f"--routers={int(not direct)}") as cluster,
        Client(cluster.url, direct=direct) as db,
    ):
        run_state_machine_as_test(
            lambda: Machine(cluster, db),
            settings=settings(max_examples=60, stateful_step_count=60),
        )
