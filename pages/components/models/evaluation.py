"""Scores a model version against a stored corpus's labels."""

import json
import math
from collections.abc import Mapping

import pandas as pd
import streamlit as st

from pages.components import figures
from pages.components.access import build_clip_url
from pages.components.add_to_study import show_add_to_study
from pages.components.models import charts
from pages.components.queue import enter_job_queue
from pages.components.text import escape_markdown, format_count, show_error
from ser.corpora.spreadsheet import escape_formula
from ser.errors import EarmarkError
from ser.workflows.evaluation.analyzed_corpus import AnalyzedCorpus, list_columns
from ser.workflows.evaluation.results import ClassificationScores, Evaluation, GroupScore, HeadScores, Mistake
from ser.workflows.evaluation.stored import analyze_stored_corpus
from ser.workflows.evaluation.summary import format_score, summarize_scores
from ser.workflows.library.corpora import list_corpus_names
from ser.workflows.models.versions import VersionSummary

_CORPUS_KEY = "evaluated-corpus"
_SCORES_KEY = "evaluation-by-column"
_MISTAKES_PER_PAGE = 10


def show_evaluation(versions: Mapping[str, VersionSummary]) -> None:
    st.subheader("Evaluate", anchor=False)
    corpus_names = list_corpus_names()
    if not corpus_names:
        st.caption("Import a labelled corpus in the Library to score a version against its labels.")
        return
    version_names = sorted(
        (name for name, version in versions.items() if not version.outdated),
        key=lambda name: not versions[name].active,
    )
    with st.form("evaluate"):
        st.caption(
            "Scores a version against a corpus's labels. Nothing is trained. To score a file, upload it above."
        )
        left, right = st.columns(2)
        corpus_name = left.selectbox("Corpus", corpus_names)
        version_name = right.selectbox("Version to score", version_names)
        is_submitted = st.form_submit_button("Evaluate", icon=":material/fact_check:")
    # The container is drawn on every run, so that later elements keep their index and audio keeps playing.
    with st.container():
        if is_submitted:
            st.session_state[_CORPUS_KEY] = None
            st.session_state[_SCORES_KEY] = {}
            try:
                with enter_job_queue("Analyzing the clips…") as progress:
                    st.session_state[_CORPUS_KEY] = analyze_stored_corpus(corpus_name, version_name, progress)
            except EarmarkError as error:
                show_error(error)
    corpus = st.session_state.get(_CORPUS_KEY)
    if corpus and corpus.name in corpus_names:
        _show_results(corpus)


def _get_or_compute_scores(corpus: AnalyzedCorpus, column: str | None) -> Evaluation:
    evaluations: dict[str | None, Evaluation] = st.session_state[_SCORES_KEY]
    if column not in evaluations:
        evaluations[column] = corpus.score([column] if column else [])
    return evaluations[column]


def _show_results(corpus: AnalyzedCorpus) -> None:
    evaluation = _get_or_compute_scores(corpus, None)
    st.markdown(
        f"Version **{escape_markdown(evaluation.model)}** on {format_count(evaluation.clips, 'clip')} "
        f"of **{escape_markdown(evaluation.corpus)}**"
    )
    heads = list(evaluation.iter_heads())
    head_index = st.segmented_control(
        "Scored head",
        range(len(heads)),
        default=0,
        required=True,
        format_func=lambda index: escape_markdown(heads[index][0].capitalize()),
    )
    head_name, scores = heads[head_index]
    if scores.training_overlap:
        st.warning(escape_markdown(scores.training_overlap), icon=":material/warning:")
    _show_summary(scores)
    for note in evaluation.notes:
        st.caption(escape_markdown(note))
    if isinstance(scores, ClassificationScores):
        _show_charts(scores)
    column = st.selectbox(
        "Break down by", list_columns(corpus.clips), index=None, placeholder="Choose a column"
    )
    if column:
        evaluation = _get_or_compute_scores(corpus, column)
        _, scores = list(evaluation.iter_heads())[head_index]
        _show_groups(scores, scores.by[column], "Value", next(iter(summarize_scores(scores))))
    if scores.mistakes:
        _show_mistakes(scores.mistakes, f"{evaluation.corpus}-{evaluation.model}-{head_name}")
    if evaluation.skipped:
        with st.expander(f"{format_count(len(evaluation.skipped), 'clip')} left out"):
            st.text("\n".join(evaluation.skipped))
    st.download_button(
        "Scores as JSON",
        lambda: json.dumps(evaluation.to_dict()),
        "evaluation.json",
        icon=":material/download:",
        on_click="ignore",
    )


def _show_summary(scores: HeadScores) -> None:
    (main_title, main_value), *other_measures = summarize_scores(scores).items()
    value, _, interval = main_value.partition(" (")
    st.metric(main_title, value)
    sentences = [f"{title}: {text}." for title, text in other_measures]
    if interval:
        sentences.insert(0, f"95 % interval over speakers: {interval.removesuffix(')')}.")
    st.write(
        f"{format_count(scores.clips, 'clip')} of {format_count(scores.speakers, 'named speaker')}. "
        + " ".join(sentences)
    )


def _show_charts(scores: ClassificationScores) -> None:
    confusion = pd.DataFrame.from_dict(scores.confusion, "index").to_dict("split")
    st.markdown("**Confusion matrix**")
    figures.show_figure(
        charts.plot_confusion_matrix(confusion),
        key="evaluation-confusion",
        height=160 + 30 * len(scores.confusion),
    )
    if scores.detection and scores.detection.det:
        false_alarms, misses = map(list, zip(*scores.detection.det, strict=True))
        st.markdown("**DET curve**")
        figure = charts.plot_det_curve({"after": {"false_alarms": false_alarms, "misses": misses}})
        figures.show_figure(figure, key="evaluation-det", height=280)
    if scores.calibration:
        bins = pd.DataFrame(scores.calibration).rename(columns={"confidence": "said", "accuracy": "right"})
        st.markdown("**Calibration**")
        figures.show_figure(
            charts.plot_calibration(bins.to_dict("list")), key="evaluation-calibration", height=280
        )
    _show_groups(scores, scores.recalls, "Label", "Recall")


def _show_groups(
    scores: HeadScores, groups: Mapping[str, GroupScore], group_title: str, score_title: str
) -> None:
    is_percentage = isinstance(scores, ClassificationScores)
    rows = [
        (
            escape_formula(value),
            group.clips,
            format_score(group.score, group.interval, is_percentage=is_percentage),
        )
        for value, group in groups.items()
    ]
    st.dataframe(pd.DataFrame(rows, columns=[group_title, "Clips", score_title]), hide_index=True)


def _show_mistakes(mistakes: tuple[Mistake, ...], key: str) -> None:
    title = f"Listen to {format_count(len(mistakes), 'mistake')}"
    with st.expander(title, key=f"mistakes-{key}", on_change="rerun") as expander:
        if not expander.open:
            return
        show_add_to_study(
            "Send them to listeners", [mistake.clip_id for mistake in mistakes if mistake.clip_id], key
        )
        page_count = math.ceil(len(mistakes) / _MISTAKES_PER_PAGE)
        page = st.pagination(page_count, key=f"mistakes-page-{key}") if page_count > 1 else 1
        for mistake in mistakes[(page - 1) * _MISTAKES_PER_PAGE : page * _MISTAKES_PER_PAGE]:
            st.markdown(
                f"{escape_markdown(mistake.file)}: labelled **{escape_markdown(mistake.label)}**, "
                f"predicted **{escape_markdown(mistake.prediction)}**"
            )
            if mistake.clip_id:
                st.audio(build_clip_url(mistake.clip_id), alt=f"Clip {mistake.clip_id}")
