"""WebHDFS at the namenode: each call, and who may make it."""

from collections.abc import Awaitable, Callable
from types import CoroutineType

from sherpa.dfs.namenode.access import require
from sherpa.dfs.namenode.namenode import Namenode
from sherpa.dfs.namenode.web import changes, operating, redirects, views
from sherpa.dfs.namenode.web.asked import Asked
from sherpa.dfs.web.bodies import Body
from sherpa.dfs.web.heads import Head
from sherpa.dfs.web.queries import Query
from sherpa.dfs.web.replies import Reply, json_reply
from sherpa.model.paths import is_within
from sherpa.model.replies import DfsInfo
from sherpa.model.tokens import NOBODY, Right

type Check = Callable[[Asked], None]
type Operation = Callable[[Asked], object | Awaitable[object]]


def _on_path(*any_of: Right) -> Check:
    return lambda asked: require(asked.token, asked.path, *any_of)


def _on_root(asked: Asked) -> None:
    require(asked.token, (), "admin")


def _any_token(asked: Asked) -> None:
    if asked.token is NOBODY:
        _on_root(asked)


def _on_the_way(asked: Asked) -> None:
    """Clients look at a path, and at its parents, before they write to it."""
    if not (asked.token and any(is_within(top, asked.path) for top in asked.token.paths())):
        require(asked.token, asked.path, "read", "write", "admin")


_CALLS: dict[Check, dict[str, Operation]] = {
    _any_token: {
        "GET GETHOMEDIRECTORY": views.home,
        "GET GETTRASHROOT": views.trash_root,
        "GET GETSERVERDEFAULTS": views.server_defaults,
        "GET GETSTATUS": views.capacity,
    },
    _on_the_way: {"GET GETFILESTATUS": views.status},
    _on_path("read"): {"GET OPEN": redirects.read, "GET GETFILECHECKSUM": redirects.read},
    _on_path("read", "admin"): {
        "GET LISTSTATUS": views.listing,
        "GET LISTSTATUS_BATCH": views.listing_page,
        "GET GETCONTENTSUMMARY": views.content_summary,
        "GET GETQUOTAUSAGE": views.quota_usage,
        "GET GETFILEBLOCKLOCATIONS": views.block_locations,
        "GET GET_BLOCK_LOCATIONS": views.located_blocks,
        "GET FSCK": operating.fsck,
    },
    _on_path("write"): {
        "PUT CREATE": redirects.write,
        "POST APPEND": redirects.write,
        "POST WRITE": redirects.write_piece,
        "PUT LEASE": changes.lease,
        "PUT RENEW": changes.renew,
        "PUT RELEASE": changes.release,
        "PUT MKDIRS": changes.make_directories,
        "PUT RENAME": changes.rename,
        "DELETE DELETE": changes.delete,
        "POST TRUNCATE": changes.truncate,
        "PUT SETREPLICATION": changes.set_replication,
        "PUT SETPERMISSION": changes.set_permission,
        "PUT SETTIMES": changes.set_times,
    },
    _on_path("admin"): {"PUT SETOWNER": changes.set_owner, "PUT SETQUOTA": changes.set_quota},
    _on_root: {
        "GET REPORT": operating.report,
        "POST BALANCE": operating.balance,
        "PUT DECOMMISSION": operating.decommission,
        "PUT RECOMMISSION": operating.recommission,
        "PUT SAFEMODE": operating.safe_mode,
    },
}
OPERATIONS = {
    (call.split()[0], call.split()[1]): (check, operation)
    for check, calls in _CALLS.items()
    for call, operation in calls.items()
}
_IN_SAFE_MODE = ("SAFEMODE", "RENEW", "REPORT")


async def handle(namenode: Namenode, url: str, head: Head, _: Body) -> Reply:
    if head.target == b"/V1/dfs":  # so that a client can be given this address, or the cluster's
        return json_reply(DfsInfo(url))
    query = Query(head)
    check, operation = query.choose(OPERATIONS)
    asked = Asked(namenode, query, query.path, await namenode.access.identify(query.caller))
    check(asked)
    await namenode.safety.until_started()
    # Reads too, or the files would seem never to have been.
    only_looks = query.method == "GET" and not namenode.safety.was_emptied()
    if not only_looks and query.op not in _IN_SAFE_MODE:
        await namenode.safety.check()
    answer = await namenode.journal.once_settled(_perform(operation, asked))
    if answer is None:
        return Reply()
    return answer if isinstance(answer, Reply) else json_reply(answer)


async def _perform(operation: Operation, asked: Asked) -> object:
    answer = operation(asked)
    return await answer if isinstance(answer, CoroutineType) else answer
