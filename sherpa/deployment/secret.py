"""The cluster's secret, and what is derived from it."""

import hmac
from collections.abc import Mapping
from pathlib import Path

from sherpa.model.errors import CannotStart

DFS_SCOPE = "/dfs"  # which can name no region
KEEP_IT_OUT = "Keep the secret in a file that secret_file names, or in $SHERPA_SECRET."
_LEAST_BYTES = 32


def read_secret(file: Path | None, environment: Mapping[str, str]) -> bytes:
    if secret := environment.get("SHERPA_SECRET", "").strip().encode():
        source = "$SHERPA_SECRET"
    elif file is None:
        raise CannotStart(f"The cluster has no secret. {KEEP_IT_OUT}")
    else:
        try:
            source, secret = "secret_file", file.read_bytes().strip()
        except OSError as error:
            # Its name may be the secret itself, pasted in the wrong place.
            shown = "it" if len(file.name) >= _LEAST_BYTES else file
            raise CannotStart(
                f"secret_file: Cannot read {shown}: {error.strerror}. {KEEP_IT_OUT}"
            ) from None
    if len(secret) < _LEAST_BYTES:
        raise CannotStart(
            f"{source}: The secret needs {_LEAST_BYTES} characters. `openssl rand -hex 32` makes "
            "one."
        )
    return secret


def own_token(secret: bytes, scope: str) -> str:
    """For a region's own processes. It is stored nowhere, and no other region takes it."""
    return hmac.digest(secret, f"token/{scope}".encode(), "sha256").hex()
