import asyncio
import inspect

import pytest

from sherpa import AsyncClient, AsyncTable, Client


class Awaited:
    """An async client or table that a blocking test can drive."""

    def __init__(self, target, runner):
        self._target, self._runner = target, runner

    def __getattr__(self, name):
        member = getattr(self._target, name)
        if not callable(member):
            return member
        return lambda *args, **kwargs: self._settled(member(*args, **kwargs))

    def _settled(self, result):
        if inspect.isasyncgen(result):
            result = _listed(result)
        if inspect.iscoroutine(result):
            result = self._runner.run(result)
        return Awaited(result, self._runner) if isinstance(result, AsyncTable) else result


async def _listed(items):
    return [item async for item in items]


@pytest.fixture(params=["blocking", "async"])
def connect(request):
    """Makes clients. A test that uses it runs once for each kind."""
    clients = []
    with asyncio.Runner() as runner:

        def connect(*args, **options):
            blocking = request.param == "blocking"
            client = (Client if blocking else AsyncClient)(*args, **options)
            clients.append(client if blocking else Awaited(client, runner))
            return clients[-1]

        yield connect
        for client in clients:
            client.close()


@pytest.fixture
def db(connect, cluster):
    return connect(cluster.url)
