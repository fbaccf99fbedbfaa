"""Secret tokens for links and cookies. The store holds only the hashes of those that sign in or delete."""

import hashlib
import re
import secrets

TOKEN_PATTERN = "[0-9a-f]{40}"


def generate_token() -> str:
    return secrets.token_hex(20)


def hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def derive_token(token: str) -> str:
    """Return a second token, from which `token` cannot be recovered."""
    return hash_token(f"derived {token}")[:40]


def extract_token(text: str) -> str | None:
    """Return the token that `text` starts with. Mail programs add a full stop or a bracket to a link."""
    token_match = re.match(TOKEN_PATTERN, text.strip().lower())
    return token_match[0] if token_match else None
