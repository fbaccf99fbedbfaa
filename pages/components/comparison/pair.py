"""The two-voice views: speaker verification, and the effect of a disguise on similarity."""

import streamlit as st

from pages.components import figures
from pages.components.analysis.cards import show_cards
from pages.components.comparison.inputs import SelectedVoice, select_voice
from pages.components.queue import run_cached_job
from ser.analysis.comparison import (
    Comparison,
    compare_speakers,
    compute_self_similarity,
)
from ser.analysis.report import render_comparison_html
from ser.analysis.wording import VerdictText, format_comparison
from ser.models.bundle import ModelBundle


def _select_voice_pair(titles: tuple[str, str], bundle: ModelBundle) -> list[SelectedVoice]:
    voices = []
    for column, title, key in zip(st.columns(2, border=True), titles, ("first", "second"), strict=True):
        with column:
            voices.append(select_voice(title, key, bundle))
    return [voice for voice in voices if voice]


def _show_similarity_chart(comparison: Comparison, bundle: ModelBundle) -> None:
    head = bundle.heads.speaker
    reference_scores = {
        "One speaker": head.same_speaker_similarities,
        "Two speakers": head.different_speaker_similarities,
    }
    unsure_range = comparison.unsure_range
    figure = figures.plot_score_distributions(
        comparison.similarity, reference_scores, unsure_range, x_title="Similarity", marker_label="This pair"
    )
    figures.show_figure(figure, key="known", height=260)
    st.caption(
        f"Pairs of speakers that the model never met. This pair's similarity is {comparison.similarity:.2f}. "
        f"For this pair, “same” needs {unsure_range[1]:.2f} or more, and “different” less than {unsure_range[0]:.2f}."
    )


def _show_report_button(comparison: Comparison, voices: list[SelectedVoice], bundle: ModelBundle) -> None:
    st.download_button(
        "Download a report",
        lambda: render_comparison_html(comparison, [voice.to_report_source() for voice in voices], bundle),
        "earmark-comparison.html",
        "text/html",
        icon=":material/download:",
        help="One HTML file with the answer, both voices and their verdicts.",
        on_click="ignore",
    )


def show_speaker_verification(bundle: ModelBundle) -> None:
    voices = _select_voice_pair(("First clip", "Second clip"), bundle)
    if len(voices) < 2:
        st.caption("Give two clips, each with a sentence or more of one voice. Neither is stored.")
        return
    comparison = compare_speakers(voices[0].sample, voices[1].sample, bundle)
    show_cards({"Who is speaking": format_comparison(comparison)})
    st.write(
        "A good voice clone counts as the same speaker, so read this together with each clip's own verdicts."
    )
    _show_similarity_chart(comparison, bundle)
    _show_report_button(comparison, voices, bundle)


def show_disguise_test(bundle: ModelBundle) -> None:
    st.write(
        "Say three sentences in your normal voice. Then say them again with a pinched nose, a twisted mouth, "
        "a foreign accent or at double speed, and see how far the similarity drops."
    )
    voices = _select_voice_pair(("Normal voice", "Said to be the same person"), bundle)
    if len(voices) < 2:
        return
    normal_voice = voices[0].encoded
    reference, sample = (voice.sample for voice in voices)
    key = reference.embedding.tobytes(), sample.embedding.tobytes()
    self_similarity, sample_similarity = run_cached_job(
        "drop", key, lambda progress: compute_self_similarity(normal_voice.voice, sample, bundle, progress)
    )
    comparison = compare_speakers(reference, sample, bundle)
    detail = (
        f"The two halves of the normal voice score {self_similarity:.2f} with each other, "
        f"and {sample_similarity:.2f} with the sample."
    )
    drop = VerdictText(
        f"{self_similarity - sample_similarity:.2f}" if self_similarity > sample_similarity else "None",
        detail,
    )
    show_cards({"Drop in similarity": drop, "Who is speaking": format_comparison(comparison)})
    st.caption(
        "Another room or microphone lowers similarity too. Earmark was not tested on disguises of this kind."
    )
    _show_similarity_chart(comparison, bundle)
    _show_report_button(comparison, voices, bundle)
