"""How a role reaches the others, and is reached."""

import socket
from functools import partial

from sherpa.control.calls import GetMap, ShardMap
from sherpa.control.joining import once_up
from sherpa.roles.config import Config
from sherpa.router.directory import Directory
from sherpa.rpc.peer import Peer


async def fetch_directory(config: Config) -> Directory:
    controller = Peer(config.controller, config.secret)
    shard_map = await once_up(controller, GetMap(version=-1))
    assert isinstance(shard_map, ShardMap)
    return Directory(shard_map, controller, partial(Peer, secret=config.secret))


def listen(host: str, port: int) -> socket.socket:
    # The supervisor keeps the port bound, without listening, so that it survives our restarts.
    return socket.create_server((host, port), reuse_port=True)
