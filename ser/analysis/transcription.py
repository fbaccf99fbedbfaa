"""Assigns transcribed words to the speakers of an analysis."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from ser.analysis.encoding import EncodedVoice
from ser.analysis.results import Analysis
from ser.runtime.progress import ProgressCallback, ignore_progress
from ser.text.cues import CUE_LANGUAGES, find_cues
from ser.text.sentences import split_sentences
from ser.text.transcriber import Transcriber
from ser.text.transcript import Word, build_segment, find_main_language

# Speaker changes are found to a quarter of a second, and word times are no better. So a shorter part of a sentence
# stays with the speaker of the rest.
_MIN_SPEAKER_RUN_S = 1.0


def transcribe_analyses(
    analyses: Sequence[Analysis],
    voices: Sequence[EncodedVoice],
    transcriber: Transcriber,
    progress: ProgressCallback = ignore_progress,
) -> list[Analysis]:
    """Return one recording's `analyses` with `language` and `transcript` set. `voices` are those that were analysed."""
    return attach_transcripts(
        analyses, transcriber.transcribe([encoded.voice for encoded in voices], progress)
    )


def attach_transcripts(analyses: Sequence[Analysis], words: Iterable[Word]) -> list[Analysis]:
    """Return one recording's `analyses`, each with the `words` that fall in its turns.

    No model runs, so the same words serve again after the speakers are corrected.
    """
    ordered_words = sorted(words, key=lambda word: (word.channel, word.start_s))
    sentences: dict[int, list[list[Word]]] = {analysis.speaker: [] for analysis in analyses}
    for channel, channel_words in groupby(ordered_words, lambda word: word.channel):
        turns = np.array(
            [
                (turn.start_s, turn.end_s, analysis.speaker)
                for analysis in analyses
                if analysis.channel == channel
                for turn in analysis.turns
            ]
        )
        for sentence in split_sentences(channel_words):
            for speaker, part in _split_by_speaker(sentence, turns):
                sentences[speaker].append(part)
    return [_attach_sentences(analysis, sentences[analysis.speaker]) for analysis in analyses]


def _attach_sentences(analysis: Analysis, sentences: list[list[Word]]) -> Analysis:
    language = find_main_language(word for sentence in sentences for word in sentence)
    transcript = tuple(map(build_segment, sentences))
    return replace(
        analysis,
        language=language,
        transcript=transcript,
        cues=find_cues(transcript),
        cues_searched=language in CUE_LANGUAGES,
    )


def _split_by_speaker(sentence: list[Word], turns: np.ndarray) -> Iterator[tuple[int, list[Word]]]:
    """Yield each speaker's part of `sentence`. `turns` has rows of start_s, end_s and speaker."""

    def find_speaker(word: Word) -> int:
        # A negative overlap is the distance to the turn.
        overlaps_s = np.minimum(turns[:, 1], word.end_s) - np.maximum(turns[:, 0], word.start_s)
        return int(turns[overlaps_s.argmax(), 2])

    runs = [(speaker, list(run)) for speaker, run in groupby(sentence, find_speaker)]
    durations_s = [run[-1].end_s - run[0].start_s for _, run in runs]
    min_duration_s = min(_MIN_SPEAKER_RUN_S, max(durations_s))
    long_indices = [index for index, duration_s in enumerate(durations_s) if duration_s >= min_duration_s]

    def find_run_speaker(index: int) -> int:
        return runs[min(long_indices, key=lambda long_index: abs(long_index - index))][0]

    for speaker, indices in groupby(range(len(runs)), find_run_speaker):
        yield speaker, [word for index in indices for word in runs[index][1]]
