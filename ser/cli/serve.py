"""The `earmark serve` command, and the commands that manage access to the server."""

import os
import runpy
import socket
import sys
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

import ser
from ser.errors import EarmarkError, EncoderError
from ser.runtime.settings import read_settings

tokens_app = typer.Typer(help="Make, list and revoke tokens for the HTTP API.", no_args_is_help=True)
_IOS_CERTIFICATE_WARNING = (
    "iPhones and iPads need HTTPS with a certificate that they trust. Without one they cannot record, and past a "
    "warning the page may load for ever. Give a real certificate with --cert and --key (see docs/deploying.md)."
)


def serve(
    host: Annotated[
        str, typer.Option(help="Address to listen on; 0.0.0.0 opens the app to the network.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Default: the first free from 8501.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the sign-in link in a browser.")] = True,
    tls: Annotated[
        bool | None, typer.Option(help="Speak HTTPS. Default: with --cert, or on the network.")
    ] = None,
    cert: Annotated[Path | None, typer.Option(help="PEM certificate. Default: a self-made one.")] = None,
    key: Annotated[Path | None, typer.Option(help="Its PEM key, unless the --cert file holds it.")] = None,
) -> None:
    """Start the web app."""
    from ser.models.embedding import EMOTION_GROUPS
    from ser.web.address import LOOPBACK_HOSTS, list_allowed_hosts
    from ser.workflows.models.loading import download_encoders
    from ser.workflows.store.transactions import get_database

    if (key and not cert) or (cert and tls is False):
        raise EarmarkError("--key needs --cert, and neither goes with --no-tls.")
    # These checks run before the server starts, so that a failure prints a message instead of a traceback.
    _check_host(host)
    get_database()
    options = [
        f"--server.address={host}",
        *(f"--server.allowedHosts={name}" for name in list_allowed_hosts(host)),
    ]
    if cert or tls or (tls is None and host not in LOOPBACK_HOSTS):
        options += _build_tls_options(host, cert, key)
    if (
        host not in LOOPBACK_HOSTS
        and not cert
        and not (read_settings().public_url or "").startswith("https:")
    ):
        print(_IOS_CERTIFICATE_WARNING)
    try:
        # The server downloads the other encoders while it runs.
        download_encoders(EMOTION_GROUPS)
    except EncoderError as error:
        print(f"{error}\nStarting without it: only Explore's acoustic views will work.")
    if port is not None:
        options.append(f"--server.port={port}")
    if path := urlsplit(read_settings().public_url or "").path:
        options.append(f"--server.baseUrlPath={path}")
    os.environ["EARMARK_OPEN_BROWSER"] = str(int(browser))
    # Streamlit runs in this process, so that a signal sent to Earmark reaches the server.
    sys.argv = ["streamlit", "run", str(_find_app_file()), *options]
    runpy.run_module("streamlit", run_name="__main__")


def sign_in() -> None:
    """Print a new link that signs the admin in."""
    from ser.web.address import load_server_url
    from ser.workflows.access.credentials import create_sign_in_link

    print(create_sign_in_link(load_server_url()))


def sign_out() -> None:
    """Sign the admin out of every browser, and void every sign-in link."""
    from ser.workflows.access.credentials import sign_out_everywhere

    sign_out_everywhere()
    print("Every browser is signed out. Run `earmark sign-in` for a new link.")


@tokens_app.command("add")
def add_token(
    name: Annotated[str, typer.Argument(help="Who or what will use it.")],
    days: Annotated[int, typer.Option(min=1, max=3650, help="How long it works.")] = 365,
) -> None:
    """Print a new token. It is shown this once."""
    from ser.workflows.access.credentials import add_api_token

    print(add_api_token(name, days * 24 * 3600))


@tokens_app.command("list")
def list_tokens() -> None:
    """The tokens that work, by name."""
    from ser.workflows.access.credentials import list_api_tokens

    for name, expiry in list_api_tokens().items():
        print(f"until {expiry}  {name}")


@tokens_app.command("revoke")
def revoke_token(name: str) -> None:
    """Make a token stop working."""
    from ser.workflows.access.credentials import revoke_api_token

    revoke_api_token(name)


def _check_host(host: str) -> None:
    try:
        socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, TypeError) as error:
        raise EarmarkError(
            f"This machine cannot listen on {host}. Give --host one of its own addresses, or 0.0.0.0 for all."
        ) from error


def _build_tls_options(host: str, certificate: Path | None, key: Path | None) -> list[str]:
    from ser.web import tls
    from ser.web.address import resolve_external_host

    if certificate is None:
        name = urlsplit(read_settings().public_url or "").hostname or resolve_external_host(host)
        try:
            certificate = tls.ensure_self_signed_certificate(name)
        except OSError as error:
            raise EarmarkError(
                f"No certificate can be saved in {read_settings().home}: {error.strerror}."
            ) from error
        print(
            "The certificate is self-made, so each browser warns once: choose Advanced, then Proceed.\n"
            f"Its SHA-256 fingerprint is {tls.compute_certificate_fingerprint(certificate)}"
        )
    key = key or certificate
    tls.check_certificate(certificate, key)
    return [f"--server.sslCertFile={certificate}", f"--server.sslKeyFile={key}"]


def _find_app_file() -> Path:
    package_directory = Path(ser.__file__).parent
    installed_file = package_directory / "site" / "app.py"
    return installed_file if installed_file.exists() else package_directory.parent / "app.py"
