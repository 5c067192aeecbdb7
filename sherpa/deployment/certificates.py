"""Checking the files of [tls]. `ssl` would not say which of them is at fault."""

import ssl
from contextlib import suppress

from sherpa.deployment.schema import BadSetting, Certificates


def check_certificates(tls: Certificates) -> None:
    for name in tls.__struct_fields__:
        try:
            (path := getattr(tls, name)).read_bytes()
        except OSError as error:
            raise BadSetting(f"tls.{name}", f"Cannot read {path}: {error.strerror}.") from None
    for name in "authority", "certificate":
        try:
            ssl.create_default_context(cafile=(path := getattr(tls, name)))
        except ssl.SSLError:
            raise BadSetting(f"tls.{name}", f"{path} holds no PEM certificate.") from None
    try:
        # With no password given, OpenSSL would ask the terminal for one.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(tls.certificate, tls.key, "")
    except ssl.SSLError:
        problem = f"{tls.key} must be the key of {tls.certificate}, as PEM with no password."
        raise BadSetting("tls.key", problem) from None
    try:
        _shake_hands(tls)
    except ssl.SSLCertVerificationError as error:
        problem = f"{tls.authority} does not vouch for {tls.certificate}: {error.verify_message}."
        raise BadSetting("tls.authority", problem) from None


def _shake_hands(tls: Certificates) -> None:
    """With ourselves, in memory: `ssl` has no other way to verify a certificate."""
    trusting = ssl.create_default_context(cafile=tls.authority)
    trusting.check_hostname = False
    proving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    proving.load_cert_chain(tls.certificate, tls.key)
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    for end in (trusting.wrap_bio(down, up), proving.wrap_bio(up, down, server_side=True)) * 2:
        with suppress(ssl.SSLWantReadError):
            end.do_handshake()
