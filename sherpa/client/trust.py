"""Which servers' certificates a client believes. `ssl` is slow to import, so it waits for need."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sherpa.model.errors import BadRequest

if TYPE_CHECKING:
    from ssl import SSLContext

type CaFile = str | os.PathLike[str] | None

TRUST_ADVICE = "Set SHERPA_CA_FILE to its authority's certificate, and use a name that it is for."


def chosen_ca_file(given: CaFile) -> str | None:
    """None is the system's store."""
    path = given or os.environ.get("SHERPA_CA_FILE")
    return str(Path(path).absolute()) if path else None


class Trust:
    def __init__(self, ca_file: CaFile) -> None:
        self.ca_file = chosen_ca_file(ca_file)

    @cached_property
    def context(self) -> SSLContext:
        import ssl

        try:
            return ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise BadRequest(
                f"Cannot read certificates from {self.ca_file}: {error.strerror}. "
                "SHERPA_CA_FILE, or ca_file, must name a PEM file on this machine."
            ) from None


def distrust_in(error: BaseException | None) -> str | None:
    """Why a certificate was refused, if that is what this error is."""
    reason = getattr(error, "verify_message", None)
    return f"its certificate is not trusted ({reason.rstrip('.')})" if reason else None
