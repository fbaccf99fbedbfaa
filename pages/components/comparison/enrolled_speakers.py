"""The admin's view of enrolled speakers, which ranks a clip against them, enrols and deletes them."""

import pandas as pd
import streamlit as st

from pages.components.access import require_admin
from pages.components.analysis.cards import show_cards
from pages.components.audio_sources import RECORD, UPLOAD, select_audio_inputs
from pages.components.comparison.inputs import select_voice
from pages.components.confirm import confirm_action
from pages.components.queue import enter_job_queue
from pages.components.text import escape_markdown, format_count, show_error
from ser.analysis.comparison import SpeakerSample, encode_speaker_sample
from ser.analysis.wording import VerdictText, explain_unsure_ranking
from ser.errors import EarmarkError
from ser.models.bundle import ModelBundle
from ser.workflows.analysis import enrolment


def show_enrolled_speakers(bundle: ModelBundle) -> None:
    require_admin()
    enrolled_speakers = enrolment.list_enrolments()
    if enrolled_speakers:
        with st.container(border=True):
            query_voice = select_voice("Questioned clip", "questioned", bundle)
        # The container is drawn on every run: a widget whose index changes is remounted and loses its open state.
        with st.container():
            if query_voice:
                _show_ranking(query_voice.sample, bundle)
    else:
        st.info("Nobody is enrolled yet. Enrol a speaker below, then rank a questioned clip against them.")
    _show_enrolment_form(bundle)
    if enrolled_speakers:
        _show_delete_form(enrolled_speakers)


def _show_ranking(sample: SpeakerSample, bundle: ModelBundle) -> None:
    ranking = enrolment.identify_speaker(sample)
    best_match = ranking.matches[0]
    sentence = {
        "match": VerdictText(best_match.name, "The clip matches this speaker, and nobody else on the list."),
        "none": VerdictText("None of these", "The clip is not close enough to anyone on the list."),
        "unsure": VerdictText("Unsure", explain_unsure_ranking(ranking, sample.summary, bundle.thresholds)),
    }[ranking.verdict]
    show_cards({"Who is speaking": sentence})
    rows = [(match.name, match.probability, match.similarity) for match in ranking.matches]
    st.dataframe(
        pd.DataFrame(
            [*rows, ("None of these", ranking.unenrolled_probability, None)],
            columns=["Speaker", "Probability", "Similarity"],
        ),
        hide_index=True,
        column_config={
            "Probability": st.column_config.ProgressColumn(format="percent", min_value=0, max_value=1)
        },
        placeholder="",
    )


def _show_enrolment_form(bundle: ModelBundle) -> None:
    # New keys reset the widgets, so that one person's clips are never enrolled as the next one's.
    generation = st.session_state.setdefault("enrolments", 0)
    with st.container(border=True):
        st.subheader("Enrol a speaker", anchor=False)
        st.caption(
            "A voice print is stored, and the clips are not. Enrolling a name again adds to its print."
        )
        if message := st.session_state.pop("enrolled", None):
            st.success(message)
        name = st.text_input("Name", key=f"name-{generation}", persist_state="session")
        audio_inputs = select_audio_inputs(
            f"enrol-{generation}", source_names=(UPLOAD, RECORD), allow_multiple=True
        )
        if st.button("Enrol", type="primary", disabled=not audio_inputs):
            try:
                with enter_job_queue() as progress:
                    clips = [
                        encode_speaker_sample(audio.decode_recording(), bundle, progress)
                        for audio in audio_inputs
                    ]
                speaker = enrolment.enrol_speaker(name, clips)
            except EarmarkError as error:
                show_error(error)
                return
            st.session_state["enrolled"] = (
                f"{escape_markdown(speaker.name)} is enrolled from {format_count(speaker.clip_count, 'clip')}."
            )
            st.session_state["enrolments"] += 1
            st.rerun()


def _show_delete_form(enrolled_speakers: list[enrolment.Enrolment]) -> None:
    with st.container(border=True):
        st.subheader(f"{format_count(len(enrolled_speakers), 'speaker')} enrolled", anchor=False)
        labels = {
            speaker.name: f"{speaker.name} ({format_count(speaker.clip_count, 'clip')})"
            for speaker in enrolled_speakers
        }
        name = st.selectbox("Speaker", labels, None, labels.__getitem__, placeholder="Choose one to delete")
        warning = (
            f"This erases the voice print of **{escape_markdown(name or '')}**. Their clips were not kept."
        )
        if name and confirm_action(
            "Delete this voice print", warning, "Delete for good", key=f"voice-{name}"
        ):
            enrolment.delete_speaker(name)
            st.rerun()
