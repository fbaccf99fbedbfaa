"""Admin sign-in, which exchanges a printed link for a session, and tokens for the HTTP API."""

from datetime import date

from db import access
from ser.errors import EarmarkError
from ser.runtime.tokens import generate_token, hash_token
from ser.workflows.store.transactions import read_transaction, write_transaction

LINK_LIFETIME_S = 24 * 3600
SESSION_LIFETIME_S = 30 * 24 * 3600
_MAX_NAME_LENGTH = 100


def create_sign_in_link(base_url: str) -> str:
    token = generate_token()
    with write_transaction() as session:
        access.add_token(session, hash_token(token), "link", LINK_LIFETIME_S)
    return f"{base_url}/sign-in?token={token}"


def sign_in(link_token: str) -> str | None:
    """Return the token of a new session, or None if `link_token` is unknown or has expired."""
    token = generate_token()
    with write_transaction() as session:
        if not access.is_valid_token(session, hash_token(link_token), "link"):
            return None
        access.add_token(session, hash_token(token), "session", SESSION_LIFETIME_S)
    return token


def is_admin(session_token: str | None) -> bool:
    return _is_valid_token(session_token, "session")


def sign_out(session_token: str) -> None:
    with write_transaction() as session:
        access.revoke_token(session, hash_token(session_token))


def sign_out_everywhere() -> None:
    with write_transaction() as session:
        for token in access.list_valid_tokens(session, "session", "link"):
            session.delete(token)


def add_api_token(name: str, lifetime_s: float) -> str:
    if not (0 < len(name) <= _MAX_NAME_LENGTH and name.isprintable()):
        raise EarmarkError(f"Give the token a name of up to {_MAX_NAME_LENGTH} characters.")
    token = generate_token()
    with write_transaction() as session:
        if any(other.name == name for other in access.list_valid_tokens(session, "api")):
            raise EarmarkError(f"A token is called {name} already. Revoke it, or choose another name.")
        access.add_token(session, hash_token(token), "api", lifetime_s, name)
    return token


def is_api_token(token: str | None) -> bool:
    return _is_valid_token(token, "api")


def list_api_tokens() -> dict[str | None, date]:
    """Return the expiry date of each API token, by name."""
    with read_transaction() as session:
        return {
            token.name: date.fromtimestamp(token.expires_at)
            for token in access.list_valid_tokens(session, "api")
        }


def revoke_api_token(name: str) -> None:
    with write_transaction() as session:
        token = next(
            (token for token in access.list_valid_tokens(session, "api") if token.name == name), None
        )
        if token is None:
            raise EarmarkError(f"No token is called {name}. `earmark tokens list` shows them.")
        session.delete(token)


def _is_valid_token(token: str | None, kind: str) -> bool:
    if not token:
        return False
    with read_transaction() as session:
        return access.is_valid_token(session, hash_token(token), kind)
