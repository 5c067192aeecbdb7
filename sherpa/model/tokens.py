"""Tokens, and what each lets its holder do. Only a token's digest is ever stored."""

import re
import secrets
from datetime import UTC, datetime
from hashlib import sha256
from typing import Literal, get_args

import msgspec

from sherpa.model.errors import BadRequest, Forbidden, SherpaError, Unauthenticated, excerpt
from sherpa.model.paths import ARCHIVE, Path, is_within, parsed, shown
from sherpa.model.tables import NAME_PATTERN

# None implies another: an admin can drop a table, and yet not read it.
Right = Literal["read", "write", "subscribe", "admin"]
RIGHTS: tuple[Right, ...] = get_args(Right)
PATH_RIGHTS: tuple[Right, ...] = ("read", "write", "admin")
SECRET_PREFIX = "sherpa_"

CLUSTER = "*"  # in place of a table's name. Only a grant on every table covers it
TABLES_PATTERN = rf"\*|{NAME_PATTERN}\*?"


class Grant(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """`tables` is a name, a prefix that ends in `*`, or `*` alone for all. In its place, `path` is
    a file or directory of the DFS, with all below it."""

    tables: str = ""
    allow: tuple[Right, ...] = ()
    path: str = ""

    def covers(self, table: str) -> bool:
        pattern = self.tables
        return table.startswith(pattern[:-1]) if pattern[-1:] == "*" else table == pattern != ""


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
        where = "every table ('*')" if table == CLUSTER else f"table {excerpt(table)}"
        raise self._lacking(any_of, where)

    def paths(self, *any_of: Right) -> list[Path]:
        """Where it has one of these rights in the DFS, or any if none is given."""
        granted = (grant for grant in self.grants if set(any_of or RIGHTS) & set(grant.allow))
        return [parsed(grant.path) for grant in granted if grant.path]

    def reads_within(self, path: Path) -> bool:
        return any(is_within(path, top) or is_within(top, path) for top in self.paths("read"))

    def require_at(self, path: Path, *any_of: Right) -> None:
        if is_within(path, ARCHIVE):
            self.require(CLUSTER, "admin")
        if not any(is_within(path, top) for top in self.paths(*any_of)):
            raise self._lacking(any_of, f"path {excerpt(shown(path))}")

    def _lacking(self, rights: tuple[Right, ...], where: str) -> SherpaError:
        if self is NOBODY:
            return Unauthenticated(
                "This cluster needs a token. Set SHERPA_TOKEN, or send the header "
                "'Authorization: Bearer TOKEN'."
            )
        return Forbidden(f"Token {self.name!r} lacks {' or '.join(rights)} on {where}.")


EVERYTHING = (Grant(CLUSTER, RIGHTS), Grant(allow=PATH_RIGHTS, path="/"))
NOBODY = Token("", b"", ())


def digest_of(secret: bytes) -> bytes:
    """The secret is 256 random bits, so a slow hash would add nothing."""
    return sha256(secret).digest()


def minted(name: str, grants: tuple[Grant, ...], rate: int | None = None) -> tuple[Token, str]:
    """A new token, and its secret."""
    secret, now = SECRET_PREFIX + secrets.token_hex(32), datetime.now(UTC).isoformat("T", "seconds")
    return Token(name, digest_of(secret.encode()), grants, rate, now), secret


def checked_grant(grant: Grant) -> Grant:
    rights = PATH_RIGHTS if grant.path else RIGHTS
    if grant.path and (grant.tables or "*" in grant.path):
        raise BadRequest("A grant names either tables or one path, which covers all below it.")
    if not grant.path and not re.fullmatch(TABLES_PATTERN, grant.tables):
        raise BadRequest(
            f"{excerpt(grant.tables)} names no tables. Give a name, a prefix such as 'shop_*', "
            "or '*'."
        )
    if not grant.allow or not set(grant.allow) <= set(rights):
        raise BadRequest(f"This grant must allow one or more of: {', '.join(rights)}.")
    allow = tuple(right for right in rights if right in grant.allow)
    return Grant(grant.tables, allow, grant.path and shown(parsed(grant.path)))
