"""Aggregation of the votes on one question of a study. Each statistic is computed lazily."""

import math
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from ser.crowd import agreement, known_answers
from ser.crowd.consensus import find_ambiguous_items, find_plurality, fit_dawid_skene
from ser.crowd.preferences import PairMetadata
from ser.crowd.questions import CANT_TELL, SEPARATOR, SWAPPED, Question
from ser.crowd.reliability import Reliability, compute_reliability
from ser.crowd.votes import Float64Array, Votes, to_proportions
from ser.workflows.labels.model_prior import get_top_prediction

# Ratings whose standard deviation is this proportion of the scale's range are nearly as dispersed as random ones.
_DISPERSION_THRESHOLD = 0.3


def count_occurrences(values: pd.Series, index: pd.Index) -> pd.Series:
    """Return how often each entry of `index` occurs in `values`."""
    return values.value_counts().reindex(index, fill_value=0)


class VoteAggregation:
    """The votes on a single-choice question. Arrays and tables have one row per item, gold items included."""

    def __init__(
        self,
        question: Question,
        counted_votes: pd.DataFrame,
        items: pd.DataFrame,
        listeners: pd.Index,
        question_count: int,
    ) -> None:
        self.question = question
        self._items = items
        self._question_count = question_count
        self._options = pd.Index(list(question.options))
        answers = counted_votes[question.key]
        included = ~counted_votes.excluded.to_numpy(bool)
        answer, self._distinct_answers = pd.factorize(answers.where(answers != CANT_TELL))
        item = items.index.get_indexer(counted_votes["item"])
        listener = listeners.get_indexer(counted_votes.listener)
        raw_votes = Votes(item, listener, answer, len(items), len(listeners), len(self._distinct_answers))
        # The answers of `raw_votes` index `_distinct_answers`, not `_options`.
        self.raw_votes = raw_votes.where((answer >= 0) & included)
        self._all_votes = self._to_option_votes(raw_votes.where(answer >= 0))
        self._included_votes = self._to_option_votes(self.raw_votes)
        self._pairs = None
        if question.kind == "preference":
            systems = np.array(items.systems.tolist(), np.intp).reshape(-1, 2)
            self._pairs = PairMetadata(counted_votes[SWAPPED].to_numpy(bool)[answer >= 0], systems)
        self._excluded = np.unique(raw_votes.listener[~included])
        self._undecided = count_occurrences(
            counted_votes["item"][(answers == CANT_TELL) & included], items.index
        )
        self._is_regular_clip = (items.role == "clip").to_numpy()

    def _to_option_votes(self, raw_votes: Votes) -> Votes:
        answer = self._options.get_indexer(self._distinct_answers)[raw_votes.answer]
        return Votes(
            raw_votes.item,
            raw_votes.listener,
            answer,
            raw_votes.item_count,
            raw_votes.listener_count,
            len(self._options),
        )

    @cached_property
    def counts(self) -> Float64Array:
        """The vote counts, shape (item_count, option_count)."""
        return self._included_votes.count_by_item()

    @cached_property
    def reliability(self) -> Reliability:
        """Each listener's reliability. Excluded listeners are scored too, so that the admin can review them."""
        return compute_reliability(
            self._all_votes,
            ignored=self._excluded,
            is_scale=self.question.is_scale,
            pairs=self._pairs,
            question_count=self._question_count,
            items_per_clip=len(self._options) if self.question.kind == "choices" else 1,
        )

    def check_known_answers(self) -> np.ndarray:
        """Return whether the gold clips and the clips' own labels show each listener to be careless."""
        if self.question.kind != "choice":
            return np.zeros(self._all_votes.listener_count, bool)
        is_gold = (self._items.role == "gold").to_numpy()
        answers = self._items.right.where(is_gold, self._items.intended)
        labels = [self.question.parse_answer(answer.get(self.question.key)) for answer in answers]
        known = known_answers.KnownAnswers(self._options.get_indexer(labels), is_gold)
        is_guesser = known_answers.find_guessers(self._all_votes, known)
        return is_guesser | known_answers.find_constant_responders(self._all_votes, known)

    @cached_property
    def weighted_counts(self) -> Float64Array:
        """The counts with each vote weighted by its listener's reliability. Only retraining uses these."""
        return self._included_votes.count_by_item(self.reliability.weight)

    @property
    def proportions(self) -> Float64Array:
        """The proportion of votes for each option, shape (item_count, option_count)."""
        return to_proportions(self.counts)

    def compute_vote_values(self, option: str | None) -> Float64Array:
        """Return a number for each of `raw_votes`: the rating on a scale, and otherwise 1 if it has `option` or 0."""
        if self.question.is_scale:
            values = [float(answer) for answer in self._distinct_answers]
        else:
            values = [float(option in self._split_answer(answer)) for answer in self._distinct_answers]
        return np.array(values)[self.raw_votes.answer]

    def _split_answer(self, answer: str) -> list[str]:
        return answer.split(SEPARATOR) if self.question.kind == "choices" else [answer]

    @cached_property
    def alpha(self) -> tuple[float, float, float]:
        """Krippendorff's alpha and its 95 % interval. Gold clips, chosen for being easy, are left out."""
        counts = self._included_votes.count_by_item()
        scale = self.question.is_scale
        counts = counts[np.repeat(self._is_regular_clip, len(counts) // max(len(self._items), 1))]
        return agreement.compute_alpha(counts, is_scale=scale), *agreement.compute_alpha_interval(
            counts, is_scale=scale
        )

    @cached_property
    def reference_labels(self) -> pd.DataFrame:
        """Each item's `intended` answer, and the `model`'s."""
        key = self.question.key
        intended = [answers.get(key) for answers in self._items.intended]
        predicted = [get_top_prediction(predictions, key) for predictions in self._items.model]
        return pd.DataFrame({"intended": intended, "model": predicted}, self._items.index)

    @cached_property
    def table(self) -> pd.DataFrame:
        decided = np.bincount(self.raw_votes.item, minlength=self.raw_votes.item_count)
        table = pd.DataFrame({"votes": decided + self._undecided, "cant_tell": self._undecided})
        table["settled"] = [rulings.get(self.question.key) for rulings in self._items.settled]
        return self._add_consensus_columns(table)

    def _add_consensus_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        table.insert(2, "plurality", self._find_winners(self.counts))
        table["dawid_skene"] = self._find_winners(fit_dawid_skene(self._included_votes))
        table["ambiguous"] = find_ambiguous_items(self.counts, self._undecided.to_numpy())
        table["label"] = np.where(table.settled.notna(), table.settled, self._find_winners(self.counts))
        return table.join(self.reference_labels)

    def get_labels(self) -> pd.Series:
        """Return each item's label: the admin's ruling, or else the consensus if it is not ambiguous."""
        return self.table.label.where(self.table.settled.notna() | ~self.table.ambiguous, None)

    def find_disputed_items(self) -> pd.Series:
        """Return whether each clip is disputed: its votes are ambiguous, or plurality and Dawid-Skene disagree."""
        table = self.table
        is_disputed = table.ambiguous
        if "dawid_skene" in table:
            is_disputed = is_disputed | ((table.plurality != table.dawid_skene) & (self._items.needed == 0))
        return is_disputed & self._is_regular_clip & (table.votes > 0) & table.settled.isna()

    def compute_confusion_matrix(self, against: str) -> pd.DataFrame:
        """Return the confusion matrix of the votes (columns) against a column of `reference_labels` (rows)."""
        counts = pd.DataFrame(self.counts, self._items.index, self._options)
        table = counts[self._is_regular_clip].groupby(self.reference_labels[against]).sum()
        rows = [*counts.columns, *table.index.difference(counts.columns)]
        return table.reindex(rows).loc[lambda ordered: ordered.sum(axis=1) > 0]

    def _find_winners(self, counts: Float64Array) -> np.ndarray:
        return np.array([*self._options, None], object)[find_plurality(counts)]  # NO_WINNER indexes the None


class ScaleAggregation(VoteAggregation):
    """The votes on a rating scale. An item's label is its mean rating."""

    def _add_consensus_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        steps = np.arange(1.0, len(self._options) + 1)
        rated = self.counts.any(axis=1)
        mean = self.proportions @ steps
        deviation = np.sqrt((self.proportions * (steps - mean[:, None]) ** 2).sum(axis=1))
        table.insert(2, "plurality", self._find_winners(self.counts))
        table["mean"], table["sd"] = np.where(rated, (mean, deviation), math.nan)
        return table.assign(ambiguous=deviation >= _DISPERSION_THRESHOLD * np.ptp(steps))

    def get_labels(self) -> pd.Series:
        return self.table.settled.astype(float).fillna(self.table["mean"])


class MultipleChoiceAggregation(VoteAggregation):
    """The votes on a multiple-choice question. Each option of each item is a separate no/yes item."""

    def _to_option_votes(self, raw_votes: Votes) -> Votes:
        option_count = len(self._options)
        selected = np.array(
            [
                self._options.isin(self._split_answer(distinct_answer))
                for distinct_answer in self._distinct_answers
            ],
            np.intp,
        )
        item = raw_votes.item[:, None] * option_count + np.arange(option_count)
        answer = selected.reshape(-1, option_count)[raw_votes.answer]
        listener = raw_votes.listener.repeat(option_count)
        return Votes(
            item.ravel(),
            listener,
            answer.ravel(),
            raw_votes.item_count * option_count,
            raw_votes.listener_count,
            2,
        )

    def _select_yes_counts(self, counts: Float64Array) -> Float64Array:
        return counts[:, 1].reshape(-1, len(self._options))

    @cached_property
    def counts(self) -> Float64Array:
        return self._select_yes_counts(self._included_votes.count_by_item())

    @property
    def proportions(self) -> Float64Array:
        return self._select_yes_counts(to_proportions(self._included_votes.count_by_item()))

    def _add_consensus_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        majority_options = [
            SEPARATOR.join(compress(self._options, row)) or None for row in self.proportions > 0.5
        ]
        decided_counts = (table.votes - table.cant_tell).to_numpy()
        tied = ((decided_counts == 2 * self.counts.T) & (self.counts.T > 0)).any(axis=0)
        table["ambiguous"] = (tied | pd.isna(majority_options)) & (table.votes > 0)
        table["label"] = np.where(table.settled.notna(), table.settled, np.array(majority_options, object))
        return table.join(self.reference_labels)


def aggregate_votes(
    question: Question,
    counted_votes: pd.DataFrame,
    items: pd.DataFrame,
    listeners: pd.Index,
    question_count: int,
) -> VoteAggregation:
    classes: dict[str, type[VoteAggregation]] = {
        "scale": ScaleAggregation,
        "choices": MultipleChoiceAggregation,
    }
    return classes.get(question.kind, VoteAggregation)(
        question, counted_votes, items, listeners, question_count
    )
