"""Managing tokens."""

from collections.abc import Iterable, Mapping

from sherpa.client.admin import change, fetch
from sherpa.client.delivery import Session
from sherpa.client.exchanges import Operation
from sherpa.client.targets import names
from sherpa.client.values import encode
from sherpa.model.replies import NewToken, Revoked, TokenInfo, TokenList
from sherpa.model.tables import checked_name
from sherpa.model.tokens import Right


def create(
    session: Session,
    /,
    name: str,
    grants: Mapping[str, Iterable[Right]],
    *,
    rate: int | None = None,
) -> Operation[NewToken]:
    """`grants` are rights by table or prefix, as in {"users": ["read"], "shop_*": ["write"]},
    or by a path in the DFS, as in {"/logs": ["read"]}. `rate` is in requests a second."""
    listed = [
        {"path" if on.startswith("/") else "tables": on, "allow": names(grants[on], "A grant")}
        for on in grants
    ]
    body = encode({"name": name, "grants": listed, "rate": rate})
    return change(session, b"POST /V1/tokens", NewToken, body)


def listing(session: Session, /) -> Operation[list[TokenInfo]]:
    """Every token, without its secret."""
    return (yield from fetch(session, b"GET /V1/tokens", TokenList)).tokens


def revoke(session: Session, /, name: str) -> Operation[Revoked]:
    """Ends a token, and the streams that it has open."""
    return change(session, b"DELETE /V1/tokens/" + checked_name(name, "token").encode(), Revoked)
