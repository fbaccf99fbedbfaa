"""Clips that need no encoder, and simulated listeners, for tests and benchmarks of studies."""

from dataclasses import dataclass

import numpy as np

from db.tables import Clip, Item, Lease
from ser.audio.decode import SAMPLE_RATE
from ser.audio.encode import to_wav
from ser.crowd.design import Design
from ser.crowd.platforms import Worker
from ser.runtime.tokens import generate_token
from ser.workflows.labels.study import find_study
from ser.workflows.library.clips import ClipMetadata, NewClip, store_clip
from ser.workflows.store.transactions import read_transaction, write_transaction
from ser.workflows.studies import completion, listeners, manage, trials


def add_beeps(metadata_list, *, duration_s=0.0, corpus="beeps"):
    """Store one clip per entry of `metadata_list` and return the ids. With `duration_s` 0, trials need no wait."""
    rng = np.random.default_rng()
    sample_count = int(max(duration_s, 0.02) * SAMPLE_RATE)
    beep = 0.2 * np.sin(2 * np.pi * 440 * np.arange(sample_count) / SAMPLE_RATE)
    with write_transaction() as session:
        return [
            store_clip(
                session,
                NewClip(to_wav(np.float32(beep + rng.normal(0, 0.001, len(beep)))), duration_s, None),
                f"secret-name-{index}.wav",
                corpus,
                metadata,
                contributed=False,
            ).id
            for index, metadata in enumerate(metadata_list)
        ]


def open_comparison(systems=("good", "fair", "poor"), sentences=4, *, duration_s=0.0, **design):
    """Return an open study with one clip for each combination of system and sentence."""
    utterances = [(system, f"Sentence {index}") for system in systems for index in range(sentences)]
    clip_ids = add_beeps([ClipMetadata(generator=system) for system, _ in utterances], duration_s=duration_s)
    with write_transaction() as session:
        for clip_id, (_, sentence) in zip(clip_ids, utterances, strict=True):
            session.get_one(Clip, clip_id).extra = {"transcript": sentence}
    study = manage.create_study(Design(**{"title": "Systems", "stopping": "fixed"} | design), clip_ids)
    manage.set_state(study.slug, "open")
    return find_study(study.slug)


def get_stored_clip(clip_id):
    with read_transaction() as session:
        return session.get_one(Clip, clip_id)


def open_study(clips=4, *, emotion="happy", duration_s=0.0, gold=0, practice=0, **design):
    clip_ids = add_beeps([ClipMetadata(emotion=emotion)] * (clips + gold + practice), duration_s=duration_s)
    study = manage.create_study(Design(**{"title": "Beeps"} | design), clip_ids, gold=gold, practice=practice)
    manage.set_state(study.slug, "open")
    return find_study(study.slug)


def get_leased_item(token):
    """Return the item of the lease `token`, which is never sent to a listener's browser."""
    with read_transaction() as session:
        return session.get_one(Item, session.get_one(Lease, token).item_id)


@dataclass
class SimulatedListener:
    """A simulated listener that calls the same workflows as the player's routes."""

    pseudonym: str
    browser: str

    @classmethod
    def join(cls, study, worker_id=None):
        browser = generate_token()
        worker = Worker("prolific", worker_id) if worker_id else None
        return cls(listeners.join_study(study.slug, browser, worker).pseudonym, browser)

    def queue(self):
        return trials.lease_next_trials(self.pseudonym, self.browser)

    def answer(self, token, answers):
        answers = {"emotion": answers} if isinstance(answers, str) else answers
        return trials.submit_answer(self.pseudonym, self.browser, token, answers, 1.5)

    def answer_all(self, answers):
        """Answer trials until the queue is empty. `answers` may be a function of the item."""
        queue = self.queue()
        while queue.tokens:
            token = queue.tokens[0]
            queue = self.answer(token, answers(get_leased_item(token)) if callable(answers) else answers)
        return queue

    def undo(self, token):
        return trials.undo_answer(self.pseudonym, self.browser, token)

    def leave(self):
        completion.leave_study(self.pseudonym, self.browser)

    def withdraw(self):
        listeners.withdraw_from_study(self.pseudonym, self.browser)

    def finish(self, stage="clips"):
        completion.finish_stage(self.pseudonym, self.browser, stage)
        return self.queue().stage
