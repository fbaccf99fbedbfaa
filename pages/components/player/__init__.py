"""The component that plays trials to listeners and collects their answers."""

from collections.abc import Callable

import streamlit as st

from pages.components.access import build_app_url
from pages.components.scripts import build_import, read_assets
from ser.crowd.questions import CANT_TELL, MAX_TEXT_LENGTH, SEPARATOR
from ser.crowd.texts import HEADPHONE_TEXTS, LISTENING_TEXTS
from ser.workflows.labels.study import Study
from ser.workflows.studies.trials import count_stage_trials, get_stage_questions, sample_preview_trials

_mount_component = st.components.v2.component(
    "player",
    html=read_assets("player/player.html"),
    css=read_assets("player/player.css"),
    js=build_import("focus_guard.mjs", "guardFocus")
    + build_import("http.mjs", "requestJson")
    + build_import("outbox.mjs", "Outbox")
    + read_assets("player/preview.js", "player/sounds.js", "player/questions.js", "player/player.js"),
)


def show_trial_player(
    study: Study, stage: str, *, pseudonym: str | None, key: str, on_done: Callable[[], None]
) -> None:
    """Play a stage to a listener or, without a `pseudonym`, to the admin as a preview that stores nothing."""
    questions = [
        {
            "key": question.key,
            "text": question.text,
            "options": list(question.options.items()),
            "kind": question.kind,
            "mootAfter": question.moot_after,
        }
        for question in get_stage_questions(study.design, stage)
    ]
    data: dict[str, object] = {
        "key": key,
        "stage": stage,
        "questions": questions,
        "cantTell": None if stage == "headphones" else CANT_TELL,
        "parts": 2 if study.design.is_pairwise and stage != "headphones" else 1,
        "total": count_stage_trials(study, stage),
        "separator": SEPARATOR,
        "longestText": MAX_TEXT_LENGTH,
        "texts": {
            name: study.design.format_text(name) for name in ("continue", *LISTENING_TEXTS, *HEADPHONE_TEXTS)
        },
        "reworded": study.design.get_wording_overrides(),
    }
    if pseudonym:
        data |= {"url": build_app_url(f"listeners/{pseudonym}"), "audioUrl": build_app_url("trials")}
    else:
        data |= {"preview": sample_preview_trials(study, stage), "audioUrl": build_app_url("admin/items")}
    _mount_component(data=data, key=key, on_done_change=on_done)
