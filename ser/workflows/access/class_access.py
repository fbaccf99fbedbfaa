"""Class links: each grants its holders access to some imported corpora, until it expires or is revoked."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from db import access
from db.tables import Clip
from ser.errors import EarmarkError
from ser.runtime.tokens import generate_token
from ser.workflows.store.transactions import read_transaction, write_transaction


@dataclass(frozen=True)
class ClassLink:
    token: str
    corpora: tuple[str, ...]
    expires_at: float
    name: str


def list_shareable_corpora() -> list[str]:
    with read_transaction() as session:
        return list(access.list_imported_corpora(session))


def create_link(corpora: Sequence[str], lifetime_s: float, token: str | None = None, name: str = "") -> str:
    """Create a class link and return its token. A repeated call with the same `token` creates nothing."""
    token = token or generate_token()
    with write_transaction() as session:
        if rejected_corpora := set(corpora) - set(access.list_imported_corpora(session, corpora)):
            raise EarmarkError(
                f"Only imported corpora can be opened to a class: not {', '.join(sorted(rejected_corpora))}."
            )
        if not access.list_class_links(session, [token]):
            access.add_class_link(session, token, list(corpora), lifetime_s, " ".join(name.split()))
    return token


def list_valid_links(tokens: Collection[str] | None = None) -> list[ClassLink]:
    """Return the unexpired links, newest first, limited to `tokens` if it is not None."""
    with read_transaction() as session:
        links = access.list_class_links(session, tokens)
        return [ClassLink(link.token, tuple(link.corpora), link.expires_at, link.name) for link in links]


def revoke_link(token: str) -> None:
    with write_transaction() as session:
        access.revoke_class_link(session, token)


def list_accessible_corpora(tokens: Collection[str]) -> list[str]:
    """Return the corpora that the class links `tokens` grant access to.

    A corpus is excluded once it holds a contributed clip, since contributors did not consent to teaching use.
    """
    linked_corpora = {corpus for link in list_valid_links(tokens) for corpus in link.corpora}
    with read_transaction() as session:
        return list(access.list_imported_corpora(session, linked_corpora))


def can_play_clip(clip_id: int, tokens: Collection[str]) -> bool:
    """Return whether a visitor who is not the admin, and holds the class links `tokens`, may play a clip."""
    accessible_corpora = list_accessible_corpora(tokens)
    with read_transaction() as session:
        clip = session.get(Clip, clip_id)
        return clip is not None and (clip.published or clip.corpus in accessible_corpora)
