"""Proposes the transcript of a span. A proposal is stored only by the edit that accepts or corrects it."""

from ser.analysis.encoding import encode_voices
from ser.audio.decode import Recording
from ser.audio.spans import Span
from ser.crowd.questions import StudyError
from ser.errors import NoSpeechError
from ser.text.transcript import join_words
from ser.workflows.analysis.transcription import acquire_page_transcriber
from ser.workflows.annotation.documents import MAX_PLAYBACK_S, read_span_waveform
from ser.workflows.annotation.projects import Annotator
from ser.workflows.models.loading import load_active_bundle


def propose_transcript(annotator: Annotator, key: str, channel: int, span: Span) -> str:
    """Return the words in `span` of the document `key`, or an empty text if it holds no speech."""
    if span.duration_s > MAX_PLAYBACK_S:
        raise StudyError(
            f"A transcript is proposed for up to {MAX_PLAYBACK_S} s, and this is {span.duration_s:.0f} s."
        )
    recording = Recording("The span", (read_span_waveform(annotator, key, channel, span),))
    with acquire_page_transcriber() as (transcriber, yield_slot):
        try:
            voices = encode_voices(recording, load_active_bundle(), speakers=1)
        except NoSpeechError:
            return ""
        return join_words(
            transcriber.transcribe([encoded.voice for encoded in voices], lambda _: yield_slot())
        )
