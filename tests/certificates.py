"""A certificate for 127.0.0.1 that is its own authority. It needs openssl."""

import subprocess

from sherpa.roles.config import Tls


def issue(folder):
    certificate, key = str(folder / "certificate.pem"), str(folder / "key.pem")
    request = "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"
    names = "-subj", "/CN=sherpa", "-addext", "subjectAltName=IP:127.0.0.1"
    files = "-noenc", "-keyout", key, "-out", certificate
    subprocess.run([*request, *names, *files], check=True, capture_output=True)
    return Tls(certificate, key, certificate)
