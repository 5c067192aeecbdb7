"""What the calls answer."""

from collections import defaultdict

import msgspec

from sherpa.api.openapi.schemas import (
    FLAG,
    REFERENCE,
    TEXT,
    Schema,
    array,
    content,
    members,
    nullable,
    reference,
)
from sherpa.model import replies
from sherpa.model.errors import BY_CODE, ErrorBody, NotOwner, NotYet, SherpaError
from sherpa.model.events import Event

_TYPES = [
    *(replies.Record, replies.Saved, replies.Deleted, replies.TableList, replies.Dropped),
    *(replies.ShardList, replies.RouteList, replies.Status, ErrorBody),
    *(replies.Removed, replies.ClusterHeat, replies.TableHistory),
    *(replies.YakStatus, replies.YakReport),
    *(replies.RegionList, replies.Eviction, replies.Losses, replies.Verification, replies.Repaired),
    *(replies.SubscriptionList, replies.Committed, replies.PublicationList, Event),
    *(replies.TokenList, replies.NewToken, replies.Revoked),
    *(replies.DfsInfo, replies.ArchiveInfo, replies.Rebuild),
]
_RESULT = {"anyOf": [reference(name) for name in ("Saved", "Deleted", "ErrorBody")]}

REPLIES = msgspec.json.schema_components(_TYPES, ref_template=REFERENCE)[1] | {
    "Found": members({"records": array(nullable(reference("Record")))}, "records"),
    "Results": members({"results": array(_RESULT)}, "results"),
    "EventPage": members(
        {"events": array(reference("Event")), "cursor": TEXT, "caught_up": FLAG, "ended": FLAG},
        *("events", "cursor", "caught_up"),
    ),
    "Page": members(
        {"records": array(reference("Record")), "continuation": nullable(TEXT)},
        *("records", "continuation"),
    ),
}


def _errors() -> dict[str, Schema]:
    by_status = defaultdict(list)
    for kind in ({SherpaError.code: SherpaError} | BY_CODE).values():
        if kind not in (NotOwner, NotYet):
            by_status[kind.status].append(f"`{kind.code}`: {kind.__doc__}")
    return {
        str(status): {"description": " ".join(meanings), **content(reference("ErrorBody"))}
        for status, meanings in sorted(by_status.items())
    }


ERRORS = _errors()
