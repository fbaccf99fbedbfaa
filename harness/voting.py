"""Simulated listeners that vote over HTTP and record acknowledged votes, for tests and benchmarks."""

import random
from collections import Counter
from dataclasses import dataclass, field

import requests
from sqlalchemy import select

from db.tables import Item, Listener, Vote
from harness.crowds import SimulatedListener
from ser.web.cookies import BROWSER_COOKIE
from ser.workflows.store.transactions import read_transaction

_DUPLICATE_PROBABILITY = 0.1


@dataclass
class Voter:
    """An HTTP client whose votes have unique `elapsed_s` values. Like the player, it resends an unanswered request."""

    listener: SimulatedListener
    acknowledged: list = field(default_factory=list)
    unanswered: dict | None = None
    failures: int = 0

    def vote(self, urls):
        """Send each request to a random one of `urls`, until the queue is empty or a request fails."""
        rng = random.Random(f"{self.listener.pseudonym} {len(self.acknowledged)}")
        with requests.Session() as http:
            http.trust_env = False

            def post_action(action):
                url = f"{rng.choice(urls)}/listeners/{self.listener.pseudonym}"
                response = http.post(
                    url,
                    json=action,
                    cookies={BROWSER_COOKIE: self.listener.browser},
                    headers={"Connection": "close"},
                    timeout=120,
                )
                response.raise_for_status()
                return response.json()["tokens"]

            try:
                tokens = [] if self.unanswered else post_action({"action": "next"})
                while tokens or self.unanswered:
                    action = self.unanswered or {
                        "action": "answer",
                        "token": tokens[0],
                        "answers": {"emotion": rng.choice(["happy", "sad", "angry"])},
                        "elapsed_s": len(self.acknowledged) + 1,
                    }
                    self.unanswered = action
                    tokens = post_action(action)
                    self.acknowledged.append(self._build_vote_key(action))
                    self.unanswered = None
                    if rng.random() < _DUPLICATE_PROBABILITY:
                        tokens = post_action(action)
            except requests.RequestException:
                self.failures += 1
        return self

    def list_sent_votes(self):
        return self.acknowledged + ([self._build_vote_key(self.unanswered)] if self.unanswered else [])

    def _build_vote_key(self, action):
        return self.listener.pseudonym, action["elapsed_s"], action["answers"]["emotion"]


def audit_votes(study, voters):
    """Return the number of violations of each invariant of the study's votes."""
    with read_transaction() as session:
        query = select(Listener.pseudonym, Vote.elapsed_s, Vote.answers, Vote.item_id, Vote.status).join(
            Listener
        )
        votes = session.execute(query.where(Listener.study_id == study.id)).all()
        stored_counts = session.execute(select(Item.id, Item.votes).where(Item.study_id == study.id)).all()
    stored = Counter((vote.pseudonym, vote.elapsed_s, vote.answers["emotion"]) for vote in votes)
    counted = Counter(vote.item_id for vote in votes if vote.status == "counted")
    duplicate_count = len(votes) - len({(vote.pseudonym, vote.item_id) for vote in votes})
    return {
        "votes lost": (Counter(vote for voter in voters for vote in voter.acknowledged) - stored).total(),
        "votes doubled": duplicate_count
        + (stored - Counter(vote for voter in voters for vote in voter.list_sent_votes())).total(),
        "clips with too many votes": sum(count > study.design.votes_wanted for count in counted.values()),
        "clips with a wrong tally": sum(
            counted[item_id] != stored_count for item_id, stored_count in stored_counts
        ),
    }
