"""The namenode, as its `Keeper` runs it."""

import asyncio
from collections.abc import Callable
from typing import Any

from sherpa.dfs.namenode.journal import Journal
from sherpa.dfs.namenode.namenode import Namenode
from sherpa.rpc.calls import Address, Call, Connect, Link, Unreachable
from sherpa.runtime.answers import Respond
from sherpa.runtime.groups import task_group


class NamenodeService:
    def __init__(
        self, open_journal: Callable[[], Journal], make: Callable[[Journal], Namenode]
    ) -> None:
        self._open_journal, self._make = open_journal, make
        self.leading: asyncio.Future[Namenode] = asyncio.get_running_loop().create_future()

    def open(self) -> Journal:
        return self._open_journal()

    async def keep_house(self, journal: Journal) -> None:
        await journal.keep_house()

    async def lead(self, journal: Journal, serve: Callable[[Link], None]) -> None:
        namenode = self._make(journal)
        async with task_group() as tasks:
            tasks.create_task(namenode.run())
            await asyncio.sleep(0)  # it can take calls once it runs
            serve(namenode)
            self.leading.set_result(namenode)


def only_while(may_serve: Callable[[], bool], connect: Connect) -> Connect:
    """A namenode without its lease leaves the datanodes alone, so that they turn to the next."""

    class Guarded:
        def __init__(self, address: Address) -> None:
            self._link = connect(address)

        def send(self, call: Call[Any], respond: Respond[Any]) -> None:
            if may_serve():
                self._link.send(call, respond)
            else:
                respond(Unreachable("This namenode may no longer be the primary."))

    return Guarded
