"""Statistical models of honest and careless listeners, for measuring who is flagged."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ser.crowd.known_answers import NO_LABEL, KnownAnswers, find_constant_responders, find_guessers
from ser.crowd.preferences import PairMetadata
from ser.crowd.reliability import compute_reliability
from ser.crowd.votes import Votes

HONEST, RANDOM, CONSTANT = range(3)


@dataclass(frozen=True)
class CrowdSettings:
    """Simulation settings. A listener perceives `signal` times their sensitivity, plus bias and unit-variance noise."""

    kind: str  # preference, choice, choices or scale
    signal: float
    option_count: int = 2  # for a preference, the number of systems
    listener_count: int = 20
    votes_per_item: int = 5
    question_count: int = 1
    sensitivity_deviation: float = 0.25
    minority_proportion: float = 0.0
    minority_sensitivity: float | None = -1.0  # None: each ranks the systems in a random order
    bias_deviation: float = 0.3
    careless_proportion: float = 0.0


@dataclass(frozen=True, eq=False)
class QuestionVotes:
    """The votes on one question. `answer_index` is each vote's position in its listener's session."""

    votes: Votes
    answer_index: np.ndarray
    pairs: PairMetadata | None = None


def simulate_study(crowd, answer_count, rng):
    """Return each listener's behaviour and the questions. Careless behaviour affects only the first question."""
    careless_proportion = crowd.careless_proportion
    behaviours = rng.choice(
        3, crowd.listener_count, p=[1 - careless_proportion, careless_proportion / 2, careless_proportion / 2]
    )
    listener = np.concatenate([rng.permutation(crowd.listener_count) for _ in range(answer_count)])
    item = np.arange(len(listener)) // crowd.votes_per_item
    sensitivity = rng.normal(1, crowd.sensitivity_deviation, crowd.listener_count)
    minority = rng.random(crowd.listener_count) < crowd.minority_proportion
    if crowd.minority_sensitivity is not None:
        sensitivity[minority] *= crowd.minority_sensitivity
    study = _StudySimulator(crowd, listener, item, crowd.signal * sensitivity[listener], minority, rng)
    simulate = {
        "preference": study.simulate_preference,
        "choice": study.simulate_choice,
        "choices": study.simulate_multiple_choice,
        "scale": study.simulate_scale,
    }[crowd.kind]
    return behaviours, [simulate(behaviours * (index == 0)) for index in range(crowd.question_count)]


def iter_flags(crowd, questions, answer_counts) -> Iterator[np.ndarray]:
    """Yield a boolean flag per listener, using each listener's first n answers for each n in `answer_counts`."""
    for answer_count in answer_counts:
        flags = []
        for question in questions:
            is_included = question.answer_index < answer_count
            votes = question.votes.where(is_included)
            scores = compute_reliability(
                Votes(
                    votes.item,
                    votes.listener,
                    votes.answer,
                    votes.item.max() + 1,
                    votes.listener_count,
                    votes.answer_count,
                ),
                is_scale=crowd.kind == "scale",
                pairs=question.pairs
                and PairMetadata(question.pairs.swapped[is_included], question.pairs.systems),
                question_count=len(questions),
                items_per_clip=crowd.option_count if crowd.kind == "choices" else 1,
            )
            flags.append(scores.careless)
        yield np.any(flags, axis=0)


@dataclass(frozen=True, eq=False)
class _StudySimulator:
    crowd: CrowdSettings
    listener: np.ndarray
    item: np.ndarray
    gain: np.ndarray
    minority: np.ndarray
    rng: np.random.Generator

    @property
    def item_count(self):
        return self.item[-1] + 1

    def simulate_preference(self, behaviours):
        """Simulate pairwise votes with a position bias. Adjacent systems differ by the signal on average."""
        rng = self.rng
        system_count = self.crowd.option_count
        systems = rng.random((self.item_count, system_count)).argsort(axis=1)[:, :2]
        quality = np.tile(np.arange(system_count), (self.crowd.listener_count, 1))
        if self.crowd.minority_sensitivity is None:
            quality[self.minority] = rng.permuted(quality[self.minority], axis=1)
        first, second = quality[self.listener, systems[self.item].T]
        difference = first - second + rng.normal(0, 0.4, self.item_count)[self.item]
        swapped = rng.random(len(self.item)) < 0.5
        perceived = self.gain * np.where(swapped, -difference, difference) + self._draw_errors(1)[:, 0]
        button = self._apply_behaviours(np.where(abs(perceived) < 0.15, 2, perceived < 0), behaviours, 2)
        answer = np.where(button == 2, 2, button ^ swapped)
        return self._build_question(answer, 3, PairMetadata(swapped, systems))

    def simulate_choice(self, behaviours):
        option_count = self.crowd.option_count
        truth = np.eye(option_count)[self.rng.integers(option_count, size=self.item_count)]
        clarity = self.rng.normal(truth, 0.3)[self.item]
        answer = (self.gain[:, None] * clarity + self._draw_errors(option_count)).argmax(axis=1)
        return self._build_question(self._apply_behaviours(answer, behaviours, option_count), option_count)

    def simulate_multiple_choice(self, behaviours):
        """Simulate each option as a separate binary item, with a bias per listener and option."""
        option_count = self.crowd.option_count
        listener_count = self.crowd.listener_count
        presence = self.rng.normal(0, 1, (self.item_count, option_count))[self.item]
        perceived = self.gain[:, None] * presence + self._draw_errors(option_count) - 0.5
        answer = np.stack(
            [self._apply_behaviours(column > 0, behaviours, 2) for column in perceived.T], axis=1
        )
        item = self.item[:, None] * option_count + np.arange(option_count)
        listener = self.listener.repeat(option_count)
        votes = Votes(item.ravel(), listener, answer.ravel(), item.max() + 1, listener_count, 2)
        return QuestionVotes(votes, np.arange(len(listener)) // (listener_count * option_count))

    def simulate_scale(self, behaviours):
        """Simulate ratings whose noise differs by listener and averages 0.7 steps of a five-step scale."""
        step_count = self.crowd.option_count
        noise = self.rng.lognormal(0, 0.15, self.crowd.listener_count)[self.listener]
        quality = self.rng.normal(0, 1, self.item_count)[self.item]
        rating = 2 + 0.7 * (self.gain * quality + noise * self._draw_errors(1)[:, 0])
        answer = np.rint(rating * (step_count - 1) / 4).clip(0, step_count - 1).astype(np.intp)
        return self._build_question(self._apply_behaviours(answer, behaviours, step_count), step_count)

    def _draw_errors(self, column_count):
        bias = self.rng.normal(0, self.crowd.bias_deviation, (self.crowd.listener_count, column_count))
        return self.rng.normal(bias[self.listener], 1)

    def _apply_behaviours(self, honest_answer, behaviours, option_count):
        random_answer = self.rng.integers(option_count, size=len(self.item))
        constant_answer = self.rng.integers(option_count, size=len(behaviours))[self.listener]
        return np.choose(behaviours[self.listener], [honest_answer, random_answer, constant_answer])

    def _build_question(self, answer, option_count, pairs=None):
        listener_count = self.crowd.listener_count
        votes = Votes(self.item, self.listener, answer, self.item_count, listener_count, option_count)
        return QuestionVotes(votes, np.arange(len(answer)) // listener_count, pairs)


def simulate_known_answer_flags(
    gold_accuracy: float, label_accuracy: float | None, *, listener_count: int, study_count: int
) -> np.ndarray:
    """Return who is ever flagged by known answers, shape (study_count, listener_count).

    Listeners arrive in turn, and each answers 40 clips with 7 options, 5 of them gold.
    """
    rng = np.random.default_rng(2)
    listener, item = np.divmod(np.arange(40 * listener_count), 40)
    is_gold = np.arange(40) < 5
    accuracy = np.where(is_gold, gold_accuracy, label_accuracy or gold_accuracy)[item]
    flags = np.zeros((study_count, listener_count), bool)
    for study_flags in flags:
        label = rng.integers(7, size=40)
        known = KnownAnswers(label if label_accuracy else np.where(is_gold, label, NO_LABEL), is_gold)
        error = np.where(rng.random(len(item)) < accuracy, 0, rng.integers(1, 7, size=len(item)))
        votes = Votes(item, listener, (label[item] + error) % 7, 40, listener_count, 7)
        for newest_listener in range(listener_count):
            arrived = votes.where(listener <= newest_listener)
            study_flags |= find_guessers(arrived, known) | find_constant_responders(arrived, known)
    return flags
