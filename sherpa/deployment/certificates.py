"""Checking the files of [tls]. `ssl` would not say which of them is at fault."""

import ssl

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
