"""The data calls. A handler raises at once for a bad request, or else answers by callback."""

from collections.abc import Callable

from sherpa.api import bodies, parameters
from sherpa.api.gate import Gate
from sherpa.api.parameters import ACCEPTED, Query, key_in_path
from sherpa.api.refusals import WrongMethod
from sherpa.api.request import Request
from sherpa.model import limits
from sherpa.model.errors import BadRequest, NotFound, SherpaError
from sherpa.model.mutations import DELETE, Mutation
from sherpa.model.tokens import Right
from sherpa.router import batches
from sherpa.router.forwarding import write_for_two
from sherpa.router.router import Router
from sherpa.router.scans import read_page
from sherpa.runtime.answers import Respond, respond_with
from sherpa.storage.calls import Get, Reading, Write

# The table, the key as the path has it, the query, the request, and where to answer.
type Handler = Callable[[str, bytes, bytes, Request, Respond[bytes]], None]


class DataCalls:
    def __init__(self, router: Router, gate: Gate | None) -> None:
        self._router = router
        self._gate = gate
        # Each call's methods, whether its path ends in a key, the right it needs, and its handler.
        self._calls: dict[bytes, tuple[tuple[bytes, ...], bool, Right, Handler]] = {
            b"get": ((b"GET",), True, "read", self._get),
            b"set": ((b"POST",), True, "write", self._set),
            b"delete": ((b"POST", b"DELETE"), True, "write", self._delete),
            b"multiget": ((b"POST",), False, "read", self._multiget),
            b"multiset": ((b"POST",), False, "write", self._multiset),
            b"ordered_scan": ((b"GET",), False, "read", self._ordered_scan),
            b"scan": ((b"GET",), False, "read", self._scan),
        }

    def serve(self, request: Request, respond: Respond[bytes]) -> bool:
        """False if the request is not a data call."""
        path, _, query = request.target.partition(b"?")
        parts = path.split(b"/", 4)
        if len(parts) < 4 or parts[1] != b"V1" or (call := self._calls.get(parts[2])) is None:
            return False
        methods, keyed, right, handler = call
        if len(parts) != 4 + keyed:
            shape = "/{table}/{key}" if keyed else "/{table}"
            raise NotFound(f"The path of this call is /V1/{parts[2].decode()}{shape}.")
        if request.method not in methods:
            raise WrongMethod(b", ".join(methods).decode())
        table = parameters.decode(parts[3], "The table")
        if request.token is not None:
            request.token.require(table, right)
        handler(table, parts[-1], query, request, respond)
        return True

    def _get(self, table: str, key: bytes, query: bytes, _: Request, to: Respond[bytes]) -> None:
        reading = parameters.reading(Query(query, ACCEPTED["get"])) if query else None
        self._router.send(table, key_in_path(key), Get(reading), to)

    def _set(
        self, table: str, key: bytes, query: bytes, request: Request, to: Respond[bytes]
    ) -> None:
        self._write(table, key, bodies.mutation_in(request.body), query, request, to)

    def _delete(
        self, table: str, key: bytes, query: bytes, request: Request, to: Respond[bytes]
    ) -> None:
        if request.body.strip() not in (b"", b"{}"):
            raise BadRequest("delete takes no body. Give conditions as parameters: ?if-version=V.")
        self._write(table, key, DELETE, query, request, to)

    def _write(
        self,
        table: str,
        key: bytes,
        mutation: Mutation,
        query: bytes,
        request: Request,
        to: Respond[bytes],
    ) -> None:
        key, write = key_in_path(key), Write(mutation, None, request.idempotency_key())
        write.over_quota = table in self._router.directory.full_tables
        if query:
            options = Query(query, ACCEPTED["write"])
            write.condition = parameters.condition_in(options)
            if parameters.acks_remotely(options):
                return respond_with(write_for_two(self._router.directory, table, key, write), to)
        return self._router.send(table, key, write, to)

    def _multiget(
        self, table: str, _: bytes, query: bytes, request: Request, to: Respond[bytes]
    ) -> None:
        latest = parameters.reading(Query(query, ACCEPTED["multiget"])).latest
        keys, fields = bodies.multiget_in(request.body)
        self._charge(request, len(keys))
        reading = Reading(fields, latest) if latest or fields is not None else None

        async def gather() -> bytes:
            records = await batches.get_many(self._router, table, [(k, Get(reading)) for k in keys])
            return b'{"records":[%b]}' % b",".join(records)

        respond_with(gather(), to)

    def _multiset(
        self, table: str, _: bytes, query: bytes, request: Request, to: Respond[bytes]
    ) -> None:
        remote = parameters.acks_remotely(Query(query, ACCEPTED["multiset"]))
        items = bodies.multiset_in(request.body, request.idempotency_key())
        self._charge(request, len(items))
        writes = [item for item in items if not isinstance(item, SherpaError)]
        if table in self._router.directory.full_tables:
            for _, write in writes:
                write.over_quota = True

        async def scatter() -> bytes:
            replies = iter(await batches.write_many(self._router, table, writes, remote))
            return b'{"results":[%b]}' % b",".join(
                item.to_json() if isinstance(item, SherpaError) else next(replies) for item in items
            )

        respond_with(scatter(), to)

    def _ordered_scan(
        self, table: str, _: bytes, query: bytes, __: Request, to: Respond[bytes]
    ) -> None:
        request = parameters.ordered_page(Query(query, ACCEPTED["ordered_scan"]))
        read_page(self._router, table, request, to)

    def _scan(self, table: str, _: bytes, query: bytes, __: Request, to: Respond[bytes]) -> None:
        request = parameters.storage_order_page(Query(query, ACCEPTED["scan"]))
        read_page(self._router, table, request, to)

    def _charge(self, request: Request, records: int) -> None:
        """For a batch, beyond the one request that it has paid."""
        if self._gate and request.token and records:
            self._gate.rates.charge(request.token, (records - 1) // limits.RECORDS_A_REQUEST)
