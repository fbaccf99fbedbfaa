import time

from ser.workflows.access import credentials


def create_link_token():
    return credentials.create_sign_in_link("").partition("token=")[2]


def test_sign_in_creates_a_session_that_sign_out_ends(home):
    link = create_link_token()
    session = credentials.sign_in(link)
    assert credentials.is_admin(session)
    assert not any(map(credentials.is_admin, [None, "", link]))
    assert credentials.sign_in(session) is None
    assert not any(session.encode() in file.read_bytes() for file in home.iterdir())
    credentials.sign_out(session)
    assert not credentials.is_admin(session)


def test_sign_in_rejects_an_expired_link(monkeypatch):
    link = create_link_token()
    later = time.time() + credentials.LINK_LIFETIME_S + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert credentials.sign_in(link) is None


def test_session_expires(monkeypatch):
    session = credentials.sign_in(create_link_token())
    later = time.time() + credentials.SESSION_LIFETIME_S + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert not credentials.is_admin(session)
