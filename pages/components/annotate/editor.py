"""The editor in which an annotator segments and labels audio. It runs in the browser and calls the server's routes."""

from dataclasses import asdict

import streamlit as st

from pages.components.access import build_app_url
from pages.components.scripts import build_import, read_assets
from ser.analysis.wording import get_emotion_colour
from ser.crowd.questions import CANT_TELL
from ser.runtime.settings import read_settings
from ser.workflows.analysis.transcription import find_pending_download_size
from ser.workflows.annotation.edits import MIN_SPAN_MS
from ser.workflows.annotation.projects import Annotator
from ser.workflows.library.recordings import BLOCK_S

_mount_component = st.components.v2.component(
    "editor",
    html=read_assets("annotate/editor.html"),
    css=read_assets("annotate/editor.css"),
    js=build_import("focus_guard.mjs", "guardFocus")
    + build_import("storage.mjs", "readJson", "writeJson")
    + build_import("annotate/changes.mjs", "FIELDS", "areBoundsEqual", "changesBounds")
    + build_import("annotate/conflict_panel.mjs", "ConflictPanel")
    + build_import("annotate/project.mjs", "Project")
    + build_import("annotate/transcript_proposals.mjs", "TranscriptProposals", "describeProposal")
    + read_assets(*(f"annotate/{name}.js" for name in ("pictures", "canvas", "sound", "editor"))),
)


def show_editor(annotator: Annotator) -> None:
    questions = [
        asdict(question)
        | {"options": [(key, label, get_emotion_colour(key)) for key, label in question.options.items()]}
        for question in annotator.study.design.list_questions()
    ]
    data = {
        "url": build_app_url(f"annotation/{annotator.id}"),
        "questions": questions,
        "cantTell": CANT_TELL,
        "autoTranscribe": read_settings().auto_transcribe,
        "downloadSize": find_pending_download_size(),
        "blockS": BLOCK_S,
        "shortestMs": MIN_SPAN_MS,
    }
    _mount_component(data=data, key=f"editor-{annotator.id}")
