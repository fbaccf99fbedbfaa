"""A head for a user's own question, and the record of how a retrained head was evaluated."""

from dataclasses import dataclass, field

import numpy as np

from ser.array_types import Embedding, Float32Array, Logits
from ser.models.emotion_head import mix_adapted_logits, pad_logits
from ser.models.scorers import Adapter
from ser.runtime.serialization import OPTIONAL

# A question's task name is one of these prefixes, followed by the question's name.
CHOICE_PREFIX = "choice:"
SCALE_PREFIX = "scale:"
UNSURE = "unsure"


def get_question_name(task: str) -> str:
    """Return the name of the question in `task`, or "" for a built-in task."""
    return task.partition(":")[2]


@dataclass(frozen=True)
class EvaluationRecord:
    """A head's training data, and its score in percent on `held_out` "speakers" or "takes".

    The score is unweighted accuracy, or for a scale 100 minus the mean error as a percentage of the scale's range.
    `speaker_ids` exceeds `speakers` if ids were merged, and is 0 in a file that does not record it.
    """

    corpora: tuple[str, ...]
    clips: int
    speakers: int
    held_out: str
    score: float
    speaker_ids: int = field(default=0, metadata=OPTIONAL)


@dataclass(frozen=True, eq=False)
class QuestionHead:
    """A choice has `answers`, and a scale has a `scale_range`."""

    name: str
    adapter: Adapter
    answers: tuple[str, ...]
    scale_range: tuple[float, ...]
    logit_scale: float
    test_record: EvaluationRecord | None

    def compute_scores(self, embeddings: Embedding, emotion_logits: Logits) -> Float32Array:
        """Return a scale's values from -1 to 1, or a choice's logits, with an out-of-domain class first."""
        delta, in_domain_weight = self.adapter.compute_outputs(embeddings, emotion_logits)
        if self.scale_range:
            return in_domain_weight * delta.clip(-1, 1)
        prior_logits = pad_logits(np.zeros((len(embeddings), 1), np.float32), 1 + len(self.answers))
        return mix_adapted_logits(prior_logits, delta, in_domain_weight, self.logit_scale)
