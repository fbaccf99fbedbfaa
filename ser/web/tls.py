"""TLS certificates. Browsers allow a remote page to use the microphone only over HTTPS."""

import ipaddress
import ssl
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from ser.errors import EarmarkError
from ser.runtime.settings import read_settings
from ser.runtime.tokens import hash_token
from ser.web.address import LOOPBACK_HOSTS

# Apple devices reject a certificate that is valid for more than 825 days.
_LIFETIME = timedelta(days=800)
_RENEW_AFTER = timedelta(days=400)


def check_certificate(certificate: Path, key: Path) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise EarmarkError(
            f"The certificate {certificate} cannot be used with the key in {key}: {error.strerror}. "
            "Give --cert a PEM certificate and --key its PEM key, without a password."
        ) from error


def ensure_self_signed_certificate(host: str) -> Path:
    """Return the path of a PEM file with a self-signed certificate for `host` and its key.

    The file is reused until `_RENEW_AFTER`, so that browsers warn only once.
    """
    file = read_settings().home / "tls" / f"{hash_token(host)[:16]}.pem"
    if not file.exists() or time.time() - file.stat().st_mtime > _RENEW_AFTER.total_seconds():
        read_settings().home.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.parent.mkdir(mode=0o700, exist_ok=True)
        temporary_file = file.with_suffix(".part")
        temporary_file.touch(mode=0o600)
        temporary_file.write_bytes(_generate_self_signed_pem(list(dict.fromkeys([host, *LOOPBACK_HOSTS]))))
        temporary_file.replace(file)
    return file


def compute_certificate_fingerprint(file: Path) -> str:
    """Return the certificate's SHA-256 fingerprint in hexadecimal, as a browser's certificate viewer shows it."""
    return x509.load_pem_x509_certificate(file.read_bytes()).fingerprint(hashes.SHA256()).hex()


def _generate_self_signed_pem(hosts: list[str]) -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    now = datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "Earmark")])
    certificate = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + _LIFETIME)
        .add_extension(x509.SubjectAlternativeName(map(_build_alternative_name, hosts)), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    key_pem = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem) + key_pem


def _build_alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())
