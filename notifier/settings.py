"""How to reach Kafka, and what its new topics are like."""

import ssl
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

type Count = Annotated[int, msgspec.Meta(ge=1, le=10_000)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    sasl_username: str | None = None
    sasl_password: str | None = None
    ssl_cafile: str | None = None  # by default, the system's authorities
    ssl_certfile: str | None = None
    ssl_keyfile: str | None = None
    ssl_password: str | None = None
    partitions: Count | None = None  # by default, the broker's
    replication_factor: Count | None = None

    def __post_init__(self) -> None:
        """A setting that the protocol ignores would promise a safety that is not there."""
        sasl = self.sasl_mechanism, self.sasl_username, self.sasl_password
        if "SASL" in self.security_protocol:
            if not all(sasl):
                raise ValueError("SASL needs sasl_mechanism, sasl_username and sasl_password")
        elif any(sasl):
            raise ValueError(
                'sasl settings need security_protocol = "SASL_SSL" or "SASL_PLAINTEXT"'
            )
        tls = self.ssl_cafile, self.ssl_certfile, self.ssl_keyfile, self.ssl_password
        if any(tls) and "SSL" not in self.security_protocol:
            raise ValueError('ssl settings need security_protocol = "SSL" or "SASL_SSL"')


def read_settings(path: Path) -> Settings:
    return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Settings)


def connection_options(brokers: str, settings: Settings, folder: Path) -> dict[str, Any]:
    """For kafka-python's clients. Relative paths start at `folder`."""
    options: dict[str, Any] = {
        "bootstrap_servers": brokers.split(","),
        "client_id": "sherpa-notifier",
        "security_protocol": settings.security_protocol,
        "sasl_mechanism": settings.sasl_mechanism,
        "sasl_plain_username": settings.sasl_username,
        "sasl_plain_password": settings.sasl_password,
    }
    if "SSL" in settings.security_protocol:
        for name in settings.ssl_cafile, settings.ssl_certfile, settings.ssl_keyfile:
            (folder / (name or "")).stat()  # ssl would not say which file is missing
        authority = folder / settings.ssl_cafile if settings.ssl_cafile else None
        context = options["ssl_context"] = ssl.create_default_context(cafile=authority)
        if settings.ssl_certfile:
            key = folder / settings.ssl_keyfile if settings.ssl_keyfile else None
            context.load_cert_chain(
                folder / settings.ssl_certfile, key, settings.ssl_password or ""
            )
    return options
