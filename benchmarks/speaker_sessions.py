"""Verification and identification across recording sessions: real ones in the interviews, and simulated ones."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import resemblyzer_peer
from benchmarks.report import Figure
from benchmarks.verdicts import compute_percentage
from ser.analysis.comparison import ClipSummary, SpeakerSample, rank_enrolled_speakers
from ser.analysis.results import Disguise, Spoof
from ser.experiments.scores import compute_equal_error_rate
from ser.models.bundle import ModelBundle
from ser.models.pretrained import load_pretrained_bundle
from ser.models.speaker_head import SpeakerHead, classify_pair, compute_similarities
from training.data.clips import Clips
from training.data.corpora import EMOTION_CORPORA, FOLD_COUNT
from training.recipes import speaker

_ERROR_RATE_OPTIONS = {"unit": "%", "lower_is_better": True}
_KNOWN_SPEAKER_COUNT = 10
_ENROLLED_CLIP_COUNT = 3
_QUERY_COUNT = 600


def run(shared: Path, clips: Clips) -> Iterator[Figure]:
    interviews = clips[clips.table.set == "interviews"]
    # No fold's projection has met the interviews, and each speaker's thresholds come from the other folds.
    pretrained = speaker.fit(clips)
    heads = [
        replace(speaker.build_head(clips, fold), projection=pretrained.projection, cohort=pretrained.cohort)
        for fold in range(FOLD_COUNT)
    ]
    yield from _compare_with_resemblyzer(shared, interviews, heads[0])
    yield from _measure_verdicts("interviews", interviews, heads)
    merged = speaker.merge_clips(
        interviews, [interviews.table.session, interviews.table.groupby("session").cumcount() // 3]
    )
    yield from _measure_verdicts("  two or three clips joined", merged, heads)
    yield from _measure_identification(
        "interviews", interviews, heads, interviews.table.corpus, named_floor=3
    )
    simulated = clips[(clips.table.set == "sessions") & ~clips.table.corpus.isin(EMOTION_CORPORA)]
    heads = [speaker.build_head(clips, fold) for fold in range(FOLD_COUNT)]
    pools = simulated.table.corpus + simulated.table.fold.astype(str)
    yield from _measure_identification("simulated sessions", simulated, heads, pools, named_floor=18)


def _list_pairs(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return both row indices of each pair from two sessions, and whether it is one speaker."""
    sessions = table.session.to_numpy()
    first, second = np.nonzero(sessions[:, None] != sessions)
    return first, second, table.speaker.to_numpy()[first] == table.speaker.to_numpy()[second]


def _compare_with_resemblyzer(shared: Path, clips: Clips, head: SpeakerHead) -> Iterator[Figure]:
    first, second, is_same = _list_pairs(clips.table)
    profiles = head.build_profiles(clips.embeddings, clips.table.speech_s)
    peer_embeddings = resemblyzer_peer.embed_files(shared, clips.table.path.tolist())
    similarities = compute_similarities(profiles[first], profiles[second])
    peer_similarities = np.vecdot(peer_embeddings[first], peer_embeddings[second])
    peer_eer = compute_equal_error_rate(is_same, peer_similarities)
    yield Figure(
        "EER, interviews, across sessions (peer: Resemblyzer)",
        compute_equal_error_rate(is_same, similarities),
        peer=peer_eer,
        floor=peer_eer,
        target=peer_eer / 2,
        **_ERROR_RATE_OPTIONS,
    )
    recall, peer_recall = (
        compute_percentage(scores[is_same] > np.quantile(scores[~is_same], 0.97))
        for scores in (similarities, peer_similarities)
    )
    yield Figure("  one person above the score that 3 % of two people exceed", recall, "%", peer_recall)


def _measure_verdicts(title: str, clips: Clips, heads: list[SpeakerHead]) -> Iterator[Figure]:
    first, second, is_same = _list_pairs(clips.table)
    profiles = heads[0].build_profiles(clips.embeddings, clips.table.speech_s)
    llr = np.array([head.compute_llr(profiles[first], profiles[second]) for head in heads])
    verdicts = pd.Series(map(classify_pair, llr[clips.table.fold[first], np.arange(len(first))]))
    one, two = verdicts[is_same], verdicts[~is_same]
    yield Figure(
        f"{title}: one person called the same", compute_percentage(one == "same"), "%", floor=2, target=80
    )
    yield Figure("  one person called different", compute_percentage(one == "different"), "%")
    yield Figure("  two called different", compute_percentage(two == "different"), "%", floor=30, target=80)
    yield Figure(
        "  two called the same", compute_percentage(two == "same"), floor=3, target=1, **_ERROR_RATE_OPTIONS
    )


def _identify_speaker(clips: Clips, query: pd.Series, enrolled: pd.DataFrame, bundle: ModelBundle) -> str:
    """Return the name that the product gives to the row `query`, or else its verdict, "none" or "unsure"."""
    groups = dict(list(enrolled.groupby("speaker")))
    means = [np.average(clips.embeddings[rows.index], 0, rows.speech_s) for rows in groups.values()]
    profiles = bundle.heads.speaker.build_profiles(
        np.array(means), [rows.speech_s.sum() for rows in groups.values()]
    )
    summary = ClipSummary("", query.speech_s, Spoof("unsure", 0, 0), Disguise("none", 0, 0), ())
    ranking = rank_enrolled_speakers(
        SpeakerSample(summary, clips.embeddings[query.name]), [*groups], profiles, bundle
    )
    return ranking.matches[0].name if ranking.verdict == "match" else ranking.verdict


def _measure_identification(
    title: str, clips: Clips, heads: list[SpeakerHead], pools: pd.Series, *, named_floor: float
) -> Iterator[Figure]:
    """Identify clips among ten speakers of their pool, with their own speaker enrolled and without."""
    rng = np.random.default_rng(0)
    pretrained = load_pretrained_bundle()
    table = clips.table
    counts = Counter[str]()
    for _, query in table.sample(min(_QUERY_COUNT, len(table)), random_state=rng).iterrows():
        is_usable = (
            (pools == pools[query.name]) & (table.session != query.session) & (table["clip"] != query["clip"])
        )
        candidates = (
            table[is_usable].sample(frac=1, random_state=rng).groupby("speaker").head(_ENROLLED_CLIP_COUNT)
        )
        others = [name for name in candidates.speaker.unique() if name != query.speaker][
            :_KNOWN_SPEAKER_COUNT
        ]
        if (
            len(others) < _KNOWN_SPEAKER_COUNT
            or (candidates.speaker == query.speaker).sum() < _ENROLLED_CLIP_COUNT
        ):
            continue
        bundle = replace(pretrained, heads=replace(pretrained.heads, speaker=heads[query.fold]))
        known, outsider = (
            _identify_speaker(clips, query, candidates[candidates.speaker.isin(names)], bundle)
            for names in ([query.speaker, *others[1:]], others)
        )
        counts.update(
            all=1,
            named=known == query.speaker,
            wrong=known not in ("none", "unsure", query.speaker),
            rejected=known == "none",
            outsider=outsider not in ("none", "unsure"),
            outsider_rejected=outsider == "none",
        )
    rates = {name: 100 * count / counts["all"] for name, count in counts.items()}
    yield Figure(
        f"{title}: {counts['all']} known speakers among ten, named",
        rates["named"],
        "%",
        floor=named_floor,
        target=90,
    )
    yield Figure("  someone else named", rates["wrong"], floor=5, target=1, **_ERROR_RATE_OPTIONS)
    yield Figure("  said to be nobody known", rates["rejected"], "%")
    yield Figure("  an outsider named", rates["outsider"], floor=5, target=1, **_ERROR_RATE_OPTIONS)
    yield Figure("  an outsider said to be nobody known", rates["outsider_rejected"], "%")
