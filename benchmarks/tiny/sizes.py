"""The tiny value of each constant that sets how much work a topic does."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

_SIZES: dict[str, dict[str, object]] = {
    "benchmarks.annotation": {"_SPAN_COUNTS": (4, 5), "_ROUNDS": 1, "_WARM_UP_ROUNDS": 0},
    "benchmarks.audit": {"_CORPORA": ("emodb", "eyase")},
    "benchmarks.audit.copies": {"_COPIES_PER_CORPUS": 4},
    "benchmarks.audit.labels": {"_TRIAL_COUNT": 1},
    "benchmarks.audit.scaling": {"_CLIP_COUNTS": (30, 40)},
    "benchmarks.calls.length": {"_SHORT_MINUTES": 1, "_LONG_MINUTES": 1, "_MINUTE_S": 5},
    "benchmarks.calls.speakers": {
        "_CALL_COUNT": 2,
        "_MEETING_COUNT": 1,
        "_REPEAT_COUNT": 1,
        "_MIN_CORPUS_CALLS": 1,
        "_SPEECH_PER_SPEAKER_S": 4,
        "_MIN_SPEECH_S": 3,
        "_LONG_MEETING_SIZE": 2,
    },
    "benchmarks.calls.suspect_spans": {"_FAKE_COUNT": 2, "_GENUINE_COUNT": 1, "_MIN_SPEAKER_CLIPS": 10},
    "benchmarks.cases": {"SMALL_CASE_COUNT": 5, "LARGE_CASE_COUNT": 8},
    "benchmarks.cases.recordings": {"_EXCERPTS_PER_CALL": 1, "_RAVDESS_ACTORS": (4,)},
    "benchmarks.cases.scaling": {"_QUERY_COUNT": 1, "_ROUND_COUNT": 1, "_MIN_BLOCK_S": 0.02},
    "benchmarks.conditions": {"AUGMENTATIONS": ("landline",), "_MIN_SOURCE_CLIPS": 1},
    "benchmarks.cues": {"_READING_COUNT": 1},
    "benchmarks.emotion_events": {"_NEUTRAL_CLIPS": 2, "_FEARFUL_CLIPS": 2},
    "benchmarks.experiments.cells": {"NETWORK_FOLDS": 2},
    "benchmarks.experiments.claims": {
        "CORPORA": {"emodb": "EmoDB"},
        "DENOISERS": ("wiener",),
        "_DENOISING_CASES": [("svm", "noisy", True)],
    },
    "benchmarks.experiments.table": {
        "CORPORA": {"emodb": "EmoDB"},
        "EMOTION_METHODS": ["svm", "earmark"],
        "_CHILDREN_METHODS": ("knn",),
        "_LARGE_FEATURE_METHODS": (),
    },
    "benchmarks.experiments.words": {"_CLIPS_PER_SPEAKER_AND_EMOTION": 1},
    "benchmarks.features": {"_CHILD_CLIP_COUNT": 4, "_LONG_CLIP_S": 10},
    "benchmarks.interfaces": {"_SCALES": (1,)},
    "benchmarks.interfaces.floors": {
        "_ROUND_COUNT": 1,
        "_LONG_UPLOAD_S": 8,
        "_REQUEST_INTERVAL_S": 0,
        "_LIBRARY_BATCH_SIZE": 12,
        "_LIBRARY_CLIP_COUNTS": (12, 24),
        "_EXPERIMENT_CLIP_COUNT": 24,
        "_TRAINING_CLIP_COUNT": 60,
    },
    "benchmarks.interfaces.inputs": {
        "_CORPUS_CLIP_COUNTS": {1: 24},
        "_STUDY_CLIP_COUNT": 50,
        "_TAKE_COUNT": 1,
    },
    "benchmarks.interfaces.page_latency": {"_ROUND_COUNT": 1, "_WARM_UP_ROUND_COUNT": 0, "_IDLE_MS": 0},
    "benchmarks.learning.acceptance": {"CORPORA": ("emodb",), "EMOTION_COUNTS": (3,)},
    "benchmarks.learning.gains": {
        "CORPORA": ("nemo",),
        "LABEL_COUNT": 48,
        "SMALL_LABEL_COUNT": 40,
        "SPLIT_COUNT": 1,
        "SHUFFLE_COUNT": 1,
        "VOTE_COUNT": 40,
        "VOTE_SPLIT_COUNT": 1,
        "CLIPS_PER_LISTENER": 40,
    },
    "benchmarks.learning.speed": {
        "SMALL_CLIP_COUNT": 40,
        "LARGE_CLIP_COUNT": 40,
        "_BATCH_SIZE": 40,
        "_SPEAKERS_PER_BATCH": 5,
        "_ENCODED_CLIP_COUNT": 1,
        "_IDLE_ANALYSIS_COUNT": 1,
    },
    "benchmarks.learning.train_command": {"CLIP_COUNT": 60},
    "benchmarks.live": {
        "_MONITOR_S": 0,
        "_MINUTES": 0,
        "_WARM_UP_MINUTES": 0,
        "_RAMP_UP_S": 0,
        "_UPLOAD_COUNTS": {4: 1},
        "_BOUNDS_BY_VISITOR_COUNT": {1: {}},
    },
    "benchmarks.load.api": {"_CLIP_COUNT": 4},
    "benchmarks.load.kills": {"_SQLITE_KILL_COUNT": 1, "_POSTGRESQL_KILL_COUNT": 1, "_CLIP_COUNT": 20},
    "benchmarks.load.mutations": {"_CASE_COUNTS": {"csv": 2}},
    "benchmarks.load.servers": {
        "_LISTENER_COUNT": 2,
        "_VOTES_PER_LISTENER": 3,
        "_TAKE_COUNT": 1,
        "_SCHEDULER_TIMEOUT_S": 0,
    },
    "benchmarks.load.visitors": {
        "_CONCURRENT_VISITORS": 2,
        "_SEQUENTIAL_VISITORS": 1,
        "_WARM_UP_VISITORS": 0,
    },
    "benchmarks.redraw": {"_DURATIONS_S": (4,), "_ROUNDS": 1, "_WARM_UP_ROUNDS": 0},
    "benchmarks.speaker_sessions": {"_KNOWN_SPEAKER_COUNT": 2, "_ENROLLED_CLIP_COUNT": 1, "_QUERY_COUNT": 10},
    "benchmarks.speakers": {"_MIN_TRIALS": 1, "_ENROLLED_SPEAKER_COUNT": 3},
    "benchmarks.speed": {
        "_DIRECTORY_CLIP_COUNT": 32,
        "_PEER_BATCH_SIZES": (1,),
        "_CALL_MINUTES": (0.15, 0.3),
        "_COMPARED_CALL_MINUTES": 0.2,
        "_PAGE_UPLOAD_COUNT": 1,
    },
    "benchmarks.spoof": {"_NEW_SENTENCES": ("One sentence.",)},
    "benchmarks.studies.false_flags": {
        "_LISTENER_COUNT": 30,
        "_ANSWER_COUNTS": (8,),
        "_DETECTION_ANSWER_COUNTS": (8,),
        "_KNOWN_ANSWER_STUDY_COUNT": 1,
    },
    "benchmarks.studies.latency": {"_CLIP_COUNTS": (50, 50), "_TRIALS": 1, "_WARM_UP_TRIALS": 0},
    "benchmarks.studies.load": {
        "_PROCESS_COUNT": 1,
        "_LISTENER_COUNT": 2,
        "_VOTES_PER_LISTENER": 3,
        "_CLIP_COUNT": 6,
    },
    "benchmarks.studies.scales": {"_STUDY_COUNT": 2, "_DRAW_COUNT": 2, "_TRUTH_DRAW_COUNT": 1},
    "benchmarks.studies.spammers": {"_RUN_COUNT": 1, "_CLIP_COUNT": 40},
    "benchmarks.studies.stopping": {"_ORDER_COUNT": 1},
    "benchmarks.tricks": {
        "_RECENT_CORPUS": "demo_pages",
        "_CLIP_COUNT": 1,
        "_JOINED_CLIP_COUNT": 1,
        "_ROBOCALL_COUNT": 1,
    },
    "training.data.corpora": {
        "_DEBIAN_VOICES": {"en_US_f_Allison": ("telephone", 6)},
        "_MUSIC_EXCERPT_COUNT": 2,
        "_WORD_RANGE_S": (0, 10),
    },
    "training.voice_conversion": {"_RANK": 8},
    "training.recipes.emotion": {"_COMPONENT_COUNT": 40, "_AXIS_COUNT": 30},
    "training.recipes.speaker": {"_AXIS_COUNT": 200},
}


@contextmanager
def use_tiny_sizes() -> Iterator[None]:
    """Set the constants of the modules that are imported. One that does not exist raises `AttributeError`."""
    with ExitStack() as stack:
        for name in _SIZES.keys() & sys.modules.keys():
            stack.enter_context(patch.multiple(sys.modules[name], **_SIZES[name]))
        yield
