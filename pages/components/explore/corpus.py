"""The Corpus view: one feature by emotion and sex, and a PCA map of the clips."""

from functools import partial
from html import escape

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pages.components import figures
from pages.components.access import build_clip_url, is_admin, list_accessible_corpora
from pages.components.audio_sources import get_or_compute_in_session
from pages.components.explore import box_plots
from pages.components.explore.clip import (
    URL_BINDING,
    MeasuredClip,
    measure_clip,
    show_audio_player,
    show_introduction,
)
from pages.components.queue import run_cached_job
from pages.components.text import escape_markdown, format_count
from ser import examples
from ser.analysis.wording import get_emotion_colour
from ser.audio.decode import decode
from ser.features.sets import SETS, FeatureSet
from ser.features.summary import MEASURES, PERCENTILES, load_typical_values
from ser.runtime.progress import ProgressCallback
from ser.workflows.library.corpus_features import (
    UNKNOWN,
    CorpusFeatures,
    list_clip_ids,
    load_corpus_features,
    project_features,
)

_EXAMPLES = "Examples and typical actors"
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "triangle-down", "x", "pentagon")


def show_corpus_view(clip: MeasuredClip) -> None:
    show_introduction(
        "Each box holds the middle half of a group's clips. A feature tells two emotions apart where their boxes "
        "do not overlap; check whether sex moves it more. On the map, clips that measure alike lie together."
    )
    with st.container(horizontal=True):
        corpus_name = st.selectbox(
            "Corpus", [*list_accessible_corpora(), _EXAMPLES], key="corpus", **URL_BINDING
        )
        is_builtin = corpus_name == _EXAMPLES
        feature_set = SETS[
            "compact" if is_builtin else st.selectbox("Feature set", SETS, key="set", **URL_BINDING)
        ]
        features_by_heading = {
            MEASURES[column].heading: column for column in MEASURES if column in feature_set.columns
        }
        features_by_heading |= {
            column: column for column in feature_set.columns if column not in MEASURES and not is_builtin
        }
        heading = st.selectbox("Feature", features_by_heading, key="feature", **URL_BINDING)

    ids = list_clip_ids(None if is_builtin else corpus_name)
    corpus, coordinates, clip_statistics = run_cached_job(
        "atlas",
        (ids, is_builtin, feature_set.name, clip),
        partial(_project_corpus, ids, is_builtin, feature_set, clip),
        "Measuring the clips…",
    )
    feature = features_by_heading[heading]
    box_column, map_column = st.columns(2, gap="large")
    with box_column:
        if is_builtin:
            percentiles = {sex: load_typical_values()[feature][sex] for sex in ("female", "male")}
        else:
            percentiles = get_or_compute_in_session(
                "spreads", (corpus, feature), partial(_compute_percentiles, corpus, feature)
            )
        figure = box_plots.plot_by_emotion_and_sex(percentiles, heading, clip_statistics[feature])
        figures.show_figure(figure, key="boxes", height=500, alt=f"{heading}, by emotion and sex")
        st.caption(_format_caption(corpus, is_builtin))
    with map_column:
        _show_map(corpus, coordinates, clip)


def _project_corpus(
    ids: tuple[int, ...],
    is_builtin: bool,
    feature_set: FeatureSet,
    clip: MeasuredClip,
    progress: ProgressCallback,
) -> tuple[CorpusFeatures, np.ndarray, dict[str, float]]:
    """Return the corpus features, the 2D PCA coordinates and the statistics of `clip`.

    The coordinates have one row per corpus clip, then a last row for `clip`.
    """
    corpus = load_corpus_features(ids, feature_set, progress)
    if is_builtin:
        example_clips = [_load_example_clip(title) for title in examples.TITLES]
        emotions = [examples.EMOTION_TITLES.get(title, UNKNOWN) for title in examples.TITLES]
        rows = pd.DataFrame({"id": 0, "name": examples.TITLES, "emotion": emotions, "sex": UNKNOWN})
        values = pd.DataFrame([example.statistics for example in example_clips])
        corpus = CorpusFeatures(
            pd.concat([corpus.clips, rows], ignore_index=True),
            pd.concat([corpus.features, values], ignore_index=True),
            corpus.total + len(rows),
        )
    clip_statistics = feature_set.statistics(clip.tracks, progress)
    return (
        corpus,
        project_features(np.vstack([corpus.features, list(clip_statistics.values())])),
        clip_statistics,
    )


@st.cache_resource(show_spinner=False)
def _load_example_clip(title: str) -> MeasuredClip:
    return measure_clip(title, 0, decode(examples.get_example_path(title)).channels[0])


def _compute_percentiles(corpus: CorpusFeatures, feature: str) -> dict[str, box_plots.EmotionPercentiles]:
    table = corpus.clips.assign(value=corpus.features[feature]).dropna(subset="value")
    return {
        sex: {
            emotion: np.percentile(values, PERCENTILES).tolist()
            for emotion, values in rows.groupby("emotion").value
        }
        for sex, rows in table.groupby("sex")
    }


def _format_caption(corpus: CorpusFeatures, is_builtin: bool) -> str:
    whisker_note = "Whiskers reach from the 5th to the 95th percentile."
    if not is_builtin:
        sample_prefix = f"A random {len(corpus.clips):,} of " if corpus.total > len(corpus.clips) else ""
        return f"{sample_prefix}{format_count(corpus.total, 'clip')}. {whisker_note}"
    instruction = "import a corpus on the Library page" if is_admin() else "open a class link from the admin"
    return (
        f"The boxes are of the actors in EmoDB and RAVDESS. {whisker_note} "
        f"To see and hear a whole corpus, {instruction}."
    )


def _show_map(corpus: CorpusFeatures, coordinates: np.ndarray, clip: MeasuredClip) -> None:
    is_small = len(corpus.clips) <= 12
    traces = [
        go.Scatter(
            x=coordinates[rows.index, 0],
            y=coordinates[rows.index, 1],
            customdata=rows.index.tolist(),
            text=[escape(name) for name in rows.name],
            name="no emotion given" if emotion == UNKNOWN else escape(emotion),
            mode="markers+text" if is_small else "markers",
            textposition="top center",
            cliponaxis=False,
            hoverinfo="text+name",
            marker={
                "color": get_emotion_colour(emotion),
                "symbol": _SYMBOLS[index % len(_SYMBOLS)],
                "size": 18 if is_small else 9,
            },
            unselected={"marker": {"opacity": 0.6}},
        )
        for index, (emotion, rows) in enumerate(corpus.clips.groupby("emotion"))
    ]
    star = {
        "symbol": "star",
        "size": 16,
        "color": figures.ACCENT_COLOUR,
        "line": {"color": "white", "width": 1},
    }
    traces.append(
        go.Scatter(
            x=coordinates[-1:, 0],
            y=coordinates[-1:, 1],
            mode="markers",
            marker=star,
            name="This clip",
            unselected={"marker": {"opacity": 1}},
        )
    )
    axes = {
        f"{axis}axis": {"title": f"Principal component {component}", "zeroline": False}
        for component, axis in enumerate("xy", 1)
    }
    selected_points = figures.show_figure(
        go.Figure(traces, axes | {"clickmode": "event+select"}),
        key=f"map-{id(corpus)}",
        height=500,
        on_select="rerun",
        selection_mode="points",
        alt="A map of the clips",
    ).selection.points
    clicked_row = next((int(point["customdata"]) for point in selected_points if "customdata" in point), None)
    if clicked_row not in corpus.clips.index:
        clicked_row = None
    # The select box is the keyboard alternative to clicking a point.
    labels = dict(enumerate(corpus.clips.name + " (" + corpus.clips.emotion + ")"))
    row = st.selectbox(
        "Click a dot to hear it, or choose a clip", labels, clicked_row, format_func=labels.__getitem__
    )
    if row is not None and (clip_id := int(corpus.clips.id[row])):
        st.audio(build_clip_url(clip_id), autoplay=True, alt=labels[row])
    elif row is not None:
        show_audio_player(
            _load_example_clip(corpus.clips.name[row]).waveform,
            escape_markdown(corpus.clips.name[row]),
            autoplay=True,
        )
    elif selected_points:
        show_audio_player(clip.waveform, "This clip", autoplay=True)
