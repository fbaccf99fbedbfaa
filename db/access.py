"""Queries on credentials: sign-in links, admin sessions, API tokens and class links."""

import time
from collections.abc import Collection, Sequence

from sqlalchemy import Integer, cast, delete, func, select
from sqlalchemy.orm import Session

from db.tables import AccessToken, Audio, ClassLink, Clip


def add_token(
    session: Session, token_hash: str, kind: str, lifetime_s: float, name: str | None = None
) -> None:
    session.execute(delete(AccessToken).where(AccessToken.expires_at < time.time()))
    session.add(AccessToken(token_hash=token_hash, kind=kind, expires_at=time.time() + lifetime_s, name=name))


def is_valid_token(session: Session, token_hash: str, kind: str) -> bool:
    token = session.get(AccessToken, token_hash)
    return token is not None and token.kind == kind and token.expires_at > time.time()


def list_valid_tokens(session: Session, *kinds: str) -> Sequence[AccessToken]:
    query = select(AccessToken).where(AccessToken.kind.in_(kinds), AccessToken.expires_at > time.time())
    return session.scalars(query.order_by(AccessToken.name)).all()


def revoke_token(session: Session, token_hash: str) -> None:
    session.execute(delete(AccessToken).where(AccessToken.token_hash == token_hash))


def add_class_link(session: Session, token: str, corpora: list[str], lifetime_s: float, name: str) -> None:
    session.execute(delete(ClassLink).where(ClassLink.expires_at < time.time()))
    session.add(ClassLink(token=token, corpora=corpora, name=name, expires_at=time.time() + lifetime_s))


def list_class_links(session: Session, tokens: Collection[str] | None = None) -> Sequence[ClassLink]:
    """Return the unexpired class links, newest first, limited to `tokens` if it is not None."""
    query = select(ClassLink).where(ClassLink.expires_at > time.time()).order_by(ClassLink.created_at.desc())
    return session.scalars(query if tokens is None else query.where(ClassLink.token.in_(tokens))).all()


def revoke_class_link(session: Session, token: str) -> None:
    session.execute(delete(ClassLink).where(ClassLink.token == token))


def list_imported_corpora(session: Session, names: Collection[str] | None = None) -> Sequence[str]:
    """Return the corpora that hold no contributed clip, limited to `names` if it is not None."""
    query = select(Clip.corpus).group_by(Clip.corpus).having(func.max(cast(Clip.contributed, Integer)) == 0)
    if names is not None:
        query = query.where(Clip.corpus.in_(names))
    return session.scalars(query.order_by(Clip.corpus)).all()


def count_unapproved_bytes(session: Session, corpus: str) -> int:
    query = select(func.sum(func.length(Audio.data))).join(Clip).where(~Clip.approved, Clip.corpus == corpus)
    return session.scalar(query) or 0
