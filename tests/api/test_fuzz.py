"""Whatever bytes arrive, our parsers give an answer or a refusal, and never another exception."""

import json
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import astuple

from sherpa.api import bodies, parameters
from sherpa.api.admin.tables import definition_in
from sherpa.api.reader import RequestReader
from sherpa.api.stream_parameters import stream_request
from sherpa.feed.cursors import Cursor, Seal
from sherpa.model import records
from sherpa.model.errors import SherpaError
from sherpa.model.filters import OPERATORS, compile_filter
from sherpa.model.mutations import apply_set
from sherpa.model.scans import edge_of
from sherpa.model.subscriptions import Progress
from sherpa.runtime.budget import Budget
from sherpa.storage.writes import evaluate
from tests.wire import request

many = settings(max_examples=1000)
RECORD = records.record_of(b'"k"', b"0" * 20, b'"master":"local"', b'{"a":1.5,"b":"x","c":[{}]}')
SEAL, CURSOR = Seal(b"secret", "local", "t"), Cursor(1, True, Progress(b"0" * 20, "changes"))


def spliced(*samples):
    """A sample with a few of its parts cut out, or replaced by awkward ones."""
    awkward = b'" \\ { } [ ] , : % & = \r\n \0 \xff \\ud800 1e999999999999999999999 null -0'
    edits = st.tuples(
        st.integers(0, 250),
        st.integers(0, 8),
        st.binary(max_size=2) | st.sampled_from(awkward.split(b" ")),
    )

    def splice(sample, changes):
        for at, length, new in changes:
            at %= len(sample) + 1
            sample = sample[:at] + new + sample[at + length :]
        return sample

    return st.builds(splice, st.sampled_from(samples), st.lists(edits, max_size=3))


def requests_in(pieces):
    budget = Budget()
    reader = RequestReader(budget)
    for piece in pieces:
        reader.feed(piece)
    found = [(*astuple(r)[:-2], r.refusal and r.refusal.code) for r in reader.requests]
    reader.discard()
    assert budget.held == 0
    return found


@many
@given(
    spliced(
        request("POST /V1/set/t/k?a=b", b"{}", "Expect: 100-continue\r\n") + request("GET /"),
        request("POST http://h/x", b"{}", "Connection: upgrade\r\nUpgrade: h2c\r\n") * 2,
        b"POST /x HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2;e\r\n{}\r\n0\r\nA: b\r\n\r\n",
    ),
    st.integers(0, 200),
)
def test_requests_do_not_depend_on_how_the_bytes_are_cut(stream, cut):
    assert requests_in([stream[:cut], stream[cut:]]) == requests_in([stream])


@many
@given(st.lists(spliced(request("GET /V1/get/t/k?a=%20"), b"GET /a HTTP/1.1\r\n\r\n"), max_size=4))
def test_reusing_the_last_headers_changes_nothing(messages):
    pieces = [piece for message in messages for piece in (message, message)]
    assert requests_in(pieces) == requests_in([b"".join(pieces)])


@many
@given(spliced(b'{"fields":{"b":[1,{"\\u00e9":"x"}]},"remove":["c"],"increment":{"a":-2.50e1}}'))
def test_a_set_that_is_taken_makes_a_valid_record(body):
    with suppress(SherpaError):
        fields, _, _ = apply_set(bodies.mutation_in(body), RECORD)
        assert isinstance(json.loads(fields), dict)


@many
@given(
    spliced(
        b'{"writes":[{"key":"a","fields":{"n":1},"if-version":"v"},{"key":"b","delete":true}]}',
        b'{"keys":["a","\\u0000"],"fields":["n"]}',
        b'{"kind":"ordered","shards":2,"split_at":["m"],"regions":["r"]}',
    )
)
def test_other_bodies(body):
    with suppress(SherpaError):
        bodies.multiset_in(body, b"token")
    with suppress(SherpaError):
        bodies.multiget_in(body)
    with suppress(SherpaError):
        definition_in(body)


@many
@given(spliced(b"start-key=a%2F+b&limit=10&order=desc&field=a&continuation=QUJD&filter=%7B%7D"))
def test_queries(query):
    if query.isascii():  # as the HTTP parser ensures
        with suppress(SherpaError):
            page = parameters.ordered_page(
                parameters.Query(query, parameters.ACCEPTED["ordered_scan"])
            )
            edge_of(page.continuation or "", "scan")


@many
@given(spliced(b"from=%b&include=a,b%%2C&wait=1.5&limit=9&subscription=s" % SEAL.text_of(CURSOR)))
def test_streams_queries(query):
    if query.isascii():
        with suppress(SherpaError):
            asked = stream_request("t", query.replace(b"&subscription=s", b""), None)
            assert 0 <= asked.wait <= 60
            assert SEAL.cursor_in(asked.start or "") == CURSOR


@many
@given(spliced(*(b'{"a":{"%b":[1,"x",{"b":null}],"lt":2}}' % op.encode() for op in OPERATORS)))
def test_filters(text):
    with suppress(SherpaError):
        passes = compile_filter(text.decode(errors="replace").encode())
        assert passes(records.fields_of(RECORD)) in (True, False)


_NAMES = st.sampled_from(['"a"', '"\\u0061"', '"é"', '"key"', '""'])
_VALUES = st.sampled_from(["1.10", '"\\u00e9"', "[1, 2]", '{"a":1,\n"a":2}', "[" * 65 + "]" * 65])
_OBJECTS = st.lists(st.builds("{}:{}".format, _NAMES, _VALUES), max_size=3).map(",".join)
_RESTS = st.sampled_from(["", ',"replace":true', ',"replace":false', ',"key":"b"', " "])
_WRITES = st.builds('{{"key":{},"fields":{{{}}}{}}}'.format, _NAMES, _OBJECTS, _RESTS)


@settings(max_examples=500)
@given(st.lists(_WRITES, min_size=1, max_size=2))
def test_a_multiset_s_shortcut_changes_nothing(writes):
    def outcomes(items):
        return [evaluate(write, key, b'"k"', b"", b"v", b"l", 1) for key, write in items]

    body = f'{{"writes":[{",".join(writes)}]}}'.encode()
    if quick := bodies._plain_writes(body):
        for (change, reply), (slow, slow_reply) in zip(
            outcomes(quick), outcomes(bodies._any_writes(body)), strict=True
        ):
            assert (change.key, change.record, change.old_values, reply) == (
                slow.key,
                slow.record,
                slow.old_values,
                slow_reply,
            )
            assert change.mutation.replace == slow.mutation.replace
