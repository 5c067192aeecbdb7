"""Tokens, and what each lets its holder do. Only a token's digest is ever stored."""

import re
import secrets
from datetime import UTC, datetime
from hashlib import sha256
from typing import Literal, get_args

import msgspec

from sherpa.model.errors import BadRequest, Forbidden, Unauthenticated, excerpt
from sherpa.model.tables import NAME_PATTERN

# None implies another: an admin can drop a table, and yet not read it.
Right = Literal["read", "write", "subscribe", "admin"]
RIGHTS: tuple[Right, ...] = get_args(Right)

CLUSTER = "*"  # in place of a table's name. Only a grant on every table covers it
TABLES_PATTERN = rf"\*|{NAME_PATTERN}\*?"


class Grant(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`tables` is a name, a prefix that ends in `*`, or `*` alone for all."""

    tables: str
    allow: tuple[Right, ...]

    def covers(self, table: str) -> bool:
        pattern = self.tables
        return table.startswith(pattern[:-1]) if pattern[-1] == "*" else table == pattern


class Token(msgspec.Struct, frozen=True):
    name: str
    digest: bytes
    grants: tuple[Grant, ...]
    rate: int | None = None  # requests a second, in each region
    created: str = ""

    def may(self, right: Right, table: str) -> bool:
        for grant in self.grants:  # noqa: SIM110 - every request passes here
            if right in grant.allow and grant.covers(table):
                return True
        return False

    def require(self, table: str, *any_of: Right) -> None:
        for right in any_of:
            if self.may(right, table):
                return
        if self is NOBODY:
            raise Unauthenticated(
                "This cluster needs a token. Set SHERPA_TOKEN, or send the header "
                "'Authorization: Bearer TOKEN'."
            )
        where = "every table ('*')" if table == CLUSTER else f"table {excerpt(table)}"
        raise Forbidden(f"Token {self.name!r} lacks {' or '.join(any_of)} on {where}.")


EVERYTHING = (Grant(CLUSTER, RIGHTS),)
NOBODY = Token("", b"", ())


def digest_of(secret: bytes) -> bytes:
    """The secret is 256 random bits, so a slow hash would add nothing."""
    return sha256(secret).digest()


def minted(name: str, grants: tuple[Grant, ...], rate: int | None = None) -> tuple[Token, str]:
    """A new token, and its secret."""
    secret, now = f"sherpa_{secrets.token_hex(32)}", datetime.now(UTC).isoformat("T", "seconds")
    return Token(name, digest_of(secret.encode()), grants, rate, now), secret


def checked_grant(grant: Grant) -> Grant:
    if not re.fullmatch(TABLES_PATTERN, grant.tables):
        raise BadRequest(
            f"{excerpt(grant.tables)} names no tables. Give a name, a prefix such as 'shop_*', "
            "or '*'."
        )
    if not grant.allow:
        raise BadRequest(f"A grant must allow at least one of: {', '.join(RIGHTS)}.")
    return Grant(grant.tables, tuple(right for right in RIGHTS if right in grant.allow))
