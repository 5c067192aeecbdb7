"""Reading streams with plain HTTP."""

import json
from http.client import HTTPConnection


def poll(api, table, query=""):
    reply = api("GET", f"stream/{table}?{query}" + ("" if "wait=" in query else "&wait=0"))
    assert reply.status == 200, reply.body
    return reply.json


def drain(api, table, start, query=""):
    """Every event so far, and the cursor after them."""
    events, page = [], {"cursor": start, "caught_up": False}
    while not page["caught_up"]:
        page = poll(api, table, f"from={page['cursor']}&{query}" if page["cursor"] else query)
        events += page["events"]
    return events, page["cursor"]


def outline(events):
    return [(event["op"], event["key"]) for event in events]


class EventSource:
    """Server-sent events. It gives those with data, and keeps the last id as a browser does."""

    def __init__(self, port, path, headers=()):
        self._connection = HTTPConnection("127.0.0.1", port, timeout=30)
        self._connection.request(
            "GET", path, None, {"Accept": "text/event-stream", **dict(headers)}
        )
        self.response = self._connection.getresponse()
        self.last_id = None

    def __iter__(self):
        return self

    def __next__(self):
        message = {}
        for line in self.response:
            if name_and_value := line.decode().rstrip("\n"):
                message.update([name_and_value.split(": ", 1)])
                continue
            self.last_id = message.get("id", self.last_id)
            if "data" in message:
                return json.loads(message["data"])
        raise StopIteration

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._connection.close()
