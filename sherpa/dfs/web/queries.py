"""Reading a WebHDFS URL. As in HDFS, unknown parameters pass, and an empty one is an absent one."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import get_args
from urllib.parse import parse_qsl

from sherpa.api.parameters import decode
from sherpa.api.refusals import WrongMethod
from sherpa.dfs.calls import Caller, Continuation, Mode, Settings, Then
from sherpa.dfs.errors import Refused, Unsupported
from sherpa.dfs.web.heads import Head
from sherpa.model import limits, paths
from sherpa.model.errors import BadRequest, NotFound, excerpt
from sherpa.model.tokens import SECRET_PREFIX

PREFIX = "/webhdfs/v1"
_METHODS = ("GET", "PUT", "POST", "DELETE")
_LARGEST = 2**63 - 1

_whole_number = re.compile(r"-?[0-9]{1,19}").fullmatch
_octal = re.compile(r"0*1?[0-7]{1,3}").fullmatch


class Query:
    def __init__(self, head: Head) -> None:
        raw_path, _, query = head.target.partition(b"?")
        text = decode(raw_path, "The path")
        if not (text + "/").startswith(PREFIX + "/"):
            raise NotFound(f"This is Sherpa's DFS. Its calls are under {PREFIX}/.")
        if head.method not in _METHODS:
            raise WrongMethod(", ".join(_METHODS))
        self.values = _parameters_in(query)
        self.method, self.op = head.method, self.values.get("op", "").upper()
        try:
            self.path = paths.parsed(text[len(PREFIX) :] or "/")
        except paths.InvalidPath as error:
            if head.method == "GET":
                raise NotFound(f"File does not exist. {error}") from None
            raise
        authorization = head.headers.get(b"authorization")
        if authorization is None and "delegation" in self.values:
            authorization = b"Bearer " + self.values["delegation"].encode()
        self.caller = Caller(authorization, self.values.get("ticket"), self.owner("user.name"))
        if (user := self.caller.user) and user.startswith(SECRET_PREFIX) and user in self.path:
            raise BadRequest("Give a whole path: a relative one would have your token in it.")

    def choose[T](self, operations: Mapping[tuple[str, str], T]) -> T:
        if (chosen := operations.get((self.method, self.op))) is not None:
            return chosen
        if not self.op:
            raise Unsupported("The parameter op is missing.")
        known = ", ".join(op for method, op in operations if method == self.method)
        raise BadRequest(
            f"{excerpt(self.op)} is not a {self.method} operation here. Those are: {known}."
        )

    def required(self, name: str) -> str:
        if name not in self.values:
            raise BadRequest(f"{self.op} needs the parameter {name}.")
        return self.values[name]

    def number(self, name: str, lowest: int = 0) -> int | None:
        return self.required_number(name, lowest) if name in self.values else None

    def required_number(self, name: str, lowest: int = 0) -> int:
        text = self.required(name)
        if not (_whole_number(text) and lowest <= int(text) <= _LARGEST):
            raise _invalid(name, text, f"a whole number from {lowest} up")
        return int(text)

    def flag(self, name: str, default: bool = False) -> bool:
        return self.one_of(name, ("true", "false"), str(default).lower()) == "true"

    def one_of[T: str](self, name: str, choices: tuple[T, ...], default: str | None = None) -> T:
        text = self.required(name) if default is None else self.values.get(name, default)
        for choice in choices:
            if choice == text.lower():
                return choice
        raise _invalid(name, text, " or ".join(choices))

    def owner(self, name: str) -> str | None:
        text = self.values.get(name)
        if text and not (len(text) <= limits.OWNER_LENGTH and text.isprintable()):
            raise BadRequest(f"{name} must be at most {limits.OWNER_LENGTH} printable characters.")
        return text

    def permission(self, default: int) -> int:
        if (text := self.values.get("permission")) is None:
            return default
        if not _octal(text):
            raise _invalid("permission", text, "octal, up to 1777")
        return int(text, 8)

    def replication(self) -> int:
        replication = self.number("replication", 1) or limits.DEFAULT_REPLICATION
        if replication > limits.REPLICATION:
            raise Refused(f"A file has at most {limits.REPLICATION} replicas.")
        return replication

    def settings(self) -> Settings:
        if self.op == "APPEND":
            return Settings("append")
        block_bytes = self.number("blocksize", 1) or limits.DEFAULT_BLOCK_BYTES
        if not limits.SMALLEST_BLOCK_BYTES <= block_bytes <= limits.LARGEST_BLOCK_BYTES:
            raise Refused(
                f"The block size must be from {limits.SMALLEST_BLOCK_BYTES:,} to "
                f"{limits.LARGEST_BLOCK_BYTES:,} bytes."
            )
        mode: Mode = "create"
        if self.op == "LEASE":
            mode = self.one_of("mode", get_args(Mode.__value__), mode)
        elif self.flag("overwrite") or "overwrite" in self.values.get("createflag", "").lower():
            mode = "overwrite"
        parents, nonce = self.flag("createparent", True), self.number("nonce") or 0
        return Settings(
            mode, self.permission(0o644), self.replication(), block_bytes, parents, nonce
        )

    def continuation(self) -> Continuation:
        return Continuation(self.required_number("lease"), self.required_number("offset"))

    def then(self) -> Then:
        choices: tuple[Then, ...] = ("pause", "publish", "close")
        return self.one_of("then", choices)


@lru_cache(maxsize=64)
def _parameters_in(query: bytes) -> Mapping[str, str]:
    """A client sends the same ones with path after path."""
    try:
        pairs = parse_qsl(query.decode(), errors="strict")
    except UnicodeDecodeError:
        raise BadRequest("A parameter is not UTF-8 text once percent-decoded.") from None
    return {name.lower(): value for name, value in reversed(pairs)}


def _invalid(name: str, text: str, wanted: str) -> BadRequest:
    return BadRequest(f'Invalid value for parameter "{name}": {excerpt(text)} is not {wanted}.')
